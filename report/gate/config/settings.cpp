#include "report/gate/config/settings.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tcwatch::gate {
namespace {

constexpr std::size_t kLongestQuote = 80;
constexpr std::string_view kShapePrefix = "shape.";

void set_size(Suppression& suppression, std::string_view field, std::string_view value) {
  require_known("shape field", field, shape_field_names());
  const auto size = parse_integer(value);
  if (!size || *size <= 0) {
    throw Error("shape.{} takes a whole number above 0, not '{}'", field, shortened(value, kLongestQuote));
  }
  suppression.shape[std::string(field)] = *size;
}

}  // namespace

double parse_percentage(std::string_view text, const BudgetSetting& setting) {
  std::string_view digits = trim(text);
  if (digits.ends_with('%')) digits = trim(digits.substr(0, digits.size() - 1));
  const auto percent = parse_number(digits);
  if (!percent || *percent < 0 || *percent > setting.most_percent) {
    throw Error("expected a percentage from 0 to {:.0f}, such as 5 or 2.5, not '{}'", setting.most_percent,
                shortened(text, kLongestQuote));
  }
  return *percent / 100;
}

void require_known(std::string_view what, std::string_view name, std::span<const std::string_view> names) {
  if (std::ranges::find(names, name) != names.end()) return;
  const std::string quoted = shortened(name, kLongestQuote);
  auto meant = nearest(quoted, names);
  if (!meant) {
    const auto alike = std::ranges::find_if(names, [&](std::string_view known) {
      const auto stem = known.substr(0, known.find('_'));
      return stem.size() > 3 && contains(to_lower(quoted), stem);
    });
    if (alike != names.end()) meant = *alike;
  }
  if (meant) throw Error("unknown {} '{}'; did you mean '{}'?", what, quoted, *meant);
  throw Error("unknown {} '{}'; expected one of {}", what, quoted, join({names.begin(), names.end()}, ", "));
}

void set_field(Suppression& suppression, std::string_view key, std::string_view value) {
  value = trim(value);
  if (key.starts_with(kShapePrefix)) return set_size(suppression, key.substr(kShapePrefix.size()), value);
  require_known("key", key, kSuppressionKeys);
  if (key == "shape") throw Error("a shape is given by its fields, as in shape.m = 50257");
  if (value.empty()) throw Error("{} is empty", key);
  if (key == "cause") {
    require_known("cause", value, kEnumNames<Cause>);
    suppression.cause = parse_enum<Cause>(value);
  }
  if (key == "finding") suppression.finding = value;
  if (key == "call_site") suppression.call_site = value;
  if (key == "layer") suppression.layer = value;
  if (key == "reason") suppression.reason = value;
}

void require_whole(const Suppression& suppression) {
  if (suppression.selectors_text().empty()) {
    throw Error("a suppression needs a cause, a finding, a call_site, a layer or a shape");
  }
  if (suppression.reason.empty())
    throw Error("a suppression needs a reason: say why this case is deliberate");
}

Suppression parse_suppression(std::string_view text) {
  Suppression suppression;
  while (!text.empty()) {
    const auto equals = text.find('=');
    if (equals == std::string_view::npos) {
      throw Error("expected KEY=VALUE, as in cause=tf32_off,reason=WHY, not '{}'",
                  shortened(text, kLongestQuote));
    }
    const std::string_view key = trim(text.substr(0, equals));
    text.remove_prefix(equals + 1);
    const std::string_view value = key == "reason" ? text : text.substr(0, text.find(','));
    set_field(suppression, key, value);
    text.remove_prefix(std::min(text.size(), value.size() + 1));
  }
  require_whole(suppression);
  return suppression;
}

}  // namespace tcwatch::gate
