#include "base/text.hpp"
#include "base/units.hpp"
#include "report/diff/render/formats.hpp"
#include "report/diff/render/outline.hpp"

namespace tcwatch::diff {
namespace {

constexpr std::size_t kNameWidth = 14;

std::string entry_text(const Entry& entry, const TextStyle& style) {
  std::string out = entry.title.empty() ? "" : wrapped("  ", printable(entry.title), style.width);
  for (const auto& [name, before, after] : entry.differences) {
    const std::string lead =
        formatted("{}{:<{}} ", entry.title.empty() ? "  " : "    ", printable(name), kNameWidth);
    out += wrapped(lead, printable(formatted("{} -> {}", before, after)), style.width);
  }
  return out;
}

}  // namespace

std::string diff_text(const Comparison& comparison, const TextStyle& style) {
  std::string out = style.paint(Ink::bold, trim(wrapped("", comparison.headline, style.width))) + "\n";
  for (const std::string& note : comparison.notes) out += wrapped("Note: ", printable(note), style.width);
  for (const Section& section : outline(comparison)) {
    out += formatted("\n{}\n", style.paint(section.ink, section.title));
    for (const Entry& entry : section.entries) out += entry_text(entry, style);
    if (section.left_out > 0)
      out += formatted("  ... and {} more (--format json lists all)\n", section.left_out);
  }
  if (comparison.unchanged > 0)
    out += formatted("\n{} did not change.\n", counted(comparison.unchanged, "matrix problem"));
  return out;
}

}  // namespace tcwatch::diff
