#include "report/causes/advice/padding.hpp"

#include <algorithm>
#include "base/format.hpp"
#include "base/text.hpp"
#include "report/causes/advice/snippet.hpp"

namespace tcwatch::causes {
namespace {

constexpr std::int64_t kMostFusedParts = 4;
constexpr std::int64_t kNarrowestFusedPart = 64;  // below this, a small ratio is likely to be chance
constexpr std::int64_t kWholeTilesFrom = 8192;    // where padding to a tile costs nothing worth counting

// The smallest misaligned size of the job of which this one is made up. Itself if there is none.
std::int64_t unit_of(std::int64_t size, const Facts& f) {
  const auto is_part = [&](std::int64_t part) {
    return part < size && size % part == 0 && part % multiple_for(f) != 0;
  };
  for (const auto& [head, heads] : f.context.head_sizes) {
    // Times three, for a fused QKV.
    if (is_part(head) && heads < INT32_MAX && 3 * heads % (size / head) == 0) return head;
  }
  for (std::int64_t parts = kMostFusedParts; parts > 1; --parts) {
    const std::int64_t part = size / parts;
    if (part >= kNarrowestFusedPart && is_part(part) && f.context.layer_widths.contains(part))
      return unit_of(part, f);
  }
  return size;
}

std::int64_t padded(std::int64_t size, const Facts& f) {
  return rounded_up(size, size >= kWholeTilesFrom ? 128 : multiple_for(f));
}

}  // namespace

std::int64_t rounded_up(std::int64_t size, std::int64_t multiple) {
  return size > INT64_MAX - multiple ? size : (size + multiple - 1) / multiple * multiple;
}

std::int64_t multiple_for(const Facts& f) {
  const double bytes = element_bytes(f.op.dtype.a);
  return bytes > 0 && bytes < 2 ? static_cast<std::int64_t>(kFullAlignment / bytes) : 8;
}

std::vector<SizeChange> changes_for(std::int64_t size, const Facts& f) {
  if (size <= 0 || size > INT32_MAX) return {{size, padded(size, f)}};
  const std::int64_t unit = unit_of(size, f);
  const auto change = [&](std::int64_t from) { return SizeChange{from, from / unit * padded(unit, f)}; };
  std::vector changes{change(size)};
  if (unit != size) changes.push_back(change(unit));
  // A job can have thousands of widths, so this skips from one multiple to the next.
  const auto& widths = f.context.layer_widths;
  for (auto width = widths.lower_bound(2 * unit); width != widths.end() && *width <= INT32_MAX;
       width = widths.lower_bound(rounded_up(*width + 1, unit))) {
    if (*width % unit == 0 && *width != size && unit_of(*width, f) == unit) changes.push_back(change(*width));
  }
  return changes;
}

Fix pad_at_the_call(const Situation& s, std::string text, std::int64_t size) {
  const std::string_view layer = s.layers.size() == 1 ? split(s.layers.front(), '.').back() : "";
  const bool named = !layer.empty() && layer != "*" && !parse_integer(layer);
  std::string arguments = std::to_string(size);
  if (multiple_for(s.facts) != 8) arguments += formatted(", {}", multiple_for(s.facts));
  // Each function that is watched costs its calls a little.
  const auto in_linear = [](const Symptom& one) {
    return one.facts->in_scope("linear") && !one.fault.follows_data;
  };
  const auto follows = [&](const Symptom& one) { return in_linear(one) || is_backward(one.facts->op); };
  if (std::ranges::any_of(s.root.symptoms, in_linear) && std::ranges::all_of(s.root.symptoms, follows))
    arguments += ", functions=LINEAR";
  return automatic(s, std::move(text),
                   {named ? formatted("pad {}", layer) : formatted("pad {}", size),
                    formatted("pad_{}({})", s.facts.conv() != nullptr ? "channels" : "products", arguments)});
}

std::optional<Snippet> padded_numbers_code(const Situation& s) {
  std::map<std::string_view, std::int64_t> values;
  for (const Misalignment& number : s.root.symptoms.front().fault.numbers)
    values[name_of(number.name)] = number.value;
  std::string code;
  for (const auto& [name, value] : values) {
    const std::int64_t multiple = multiple_for(s.facts);
    code += s.root.subject == kVaryingSizes
                ? formatted("{0} = ({0} + {1}) / {2} * {2};\n", name, multiple - 1, multiple)
                : formatted("{} = {};\n", name, changes_for(value, s.facts).front().to);
  }
  return library_code(s, code);
}

}  // namespace tcwatch::causes
