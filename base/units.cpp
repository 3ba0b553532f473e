#include "base/units.hpp"

#include <initializer_list>

#include "base/format.hpp"

namespace tcwatch {
namespace {

// Three significant digits, in the largest of `units`, each of which is 1000 times the one before.
std::string scaled(double value, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  const bool whole = unit == units.begin() || value >= 99.95;
  return formatted("{:.{}f} {}", value, whole ? 0 : value >= 9.995 ? 1 : 2, *unit);
}

}  // namespace

std::string duration_text(double nanoseconds) {
  return scaled(nanoseconds, {"ns", "us", "ms", "s"});
}

std::string flops_text(double flops) {
  return scaled(flops, {"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP", "EFLOP"});
}

std::string percent_text(double fraction) {
  // Rounding must not turn "a little" into "none", or "nearly all" into "all".
  const double percent = fraction * 100;
  if (percent > 0 && percent < 0.1) return "<0.1%";
  if (percent > 99.9 && percent < 100) return ">99.9%";
  const bool decimal = (percent > 0 && percent < 9.95) || (percent > 99 && percent < 100);
  return formatted("{:.{}f}%", percent, decimal ? 1 : 0);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (auto place = digits.size(); place > 3; place -= 3) digits.insert(place - 3, 1, ',');
  const bool takes_es = noun.ends_with("ch") || noun.ends_with('s') || noun.ends_with('x');
  return formatted("{} {}{}", digits, noun, count == 1 ? "" : takes_es ? "es" : "s");
}

}  // namespace tcwatch
