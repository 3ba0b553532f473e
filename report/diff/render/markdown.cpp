#include "base/units.hpp"
#include "report/diff/render/formats.hpp"
#include "report/diff/render/outline.hpp"
#include "report/render/markup/markup.hpp"

namespace tcwatch::diff {
namespace {

std::string entry_markdown(const Entry& entry) {
  if (entry.title.empty()) {
    std::vector<std::vector<std::string>> rows;
    rows.reserve(entry.differences.size());
    for (const auto& [name, before, after] : entry.differences) {
      rows.push_back({markdown_text(name), markdown_text(before), markdown_text(after)});
    }
    return markdown_table({"", "Before", "After"}, rows);
  }
  std::string out = formatted("- {}\n", markdown_text(entry.title));
  for (const auto& [name, before, after] : entry.differences) {
    out += formatted("  - **{}:** {} → {}\n", name, markdown_text(before), markdown_text(after));
  }
  return out;
}

}  // namespace

std::string diff_markdown(const Comparison& comparison) {
  std::string out = formatted("## tcwatch diff\n\n**{}**\n\n", markdown_text(comparison.headline));
  for (const std::string& note : comparison.notes) out += formatted("> {}\n\n", markdown_text(note));
  for (const Section& section : outline(comparison)) {
    out += formatted("### {}\n\n", section.title);
    for (const Entry& entry : section.entries) out += entry_markdown(entry);
    if (section.left_out > 0) out += formatted("- and {} more\n", section.left_out);
    if (!out.ends_with("\n\n")) out += "\n";
  }
  if (comparison.unchanged > 0) out += counted(comparison.unchanged, "matrix problem") + " did not change.\n";
  return out;
}

}  // namespace tcwatch::diff
