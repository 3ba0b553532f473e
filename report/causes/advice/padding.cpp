#include "report/causes/advice/padding.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/causes/advice/snippet.hpp"

namespace tcwatch::causes {
namespace {

constexpr std::int64_t kMostFusedParts = 4;
constexpr std::int64_t kNarrowestFusedPart = 64;  // below this, a small ratio is likely to be chance
constexpr std::int64_t kWholeTilesFrom = 8192;    // where padding to a tile costs nothing worth counting
constexpr std::size_t kMostLayersNamed = 8;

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

// For fnmatch, in which only the * of a folded repeat may stay special.
std::string pattern_of(std::string_view layer) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(layer, '.')) {
    std::string& pattern = parts.emplace_back();
    for (const char letter : part) {
      const bool special = letter == '[' || letter == '?' || (letter == '*' && part != "*");
      pattern += special ? formatted("[{}]", letter) : std::string(1, letter);
    }
  }
  return python_string(join(parts, "."));
}

// The layer's class is changed: a method bound to the layer would break DataParallel and pickling. Names
// match at their end, since `model` may be a wrapper of what the report took for the root. The arguments are
// the size, its multiple and the names.
constexpr std::string_view kPaddedLinear = R"(import fnmatch, torch

class PaddedLinear{0}(torch.nn.Linear):
    def forward(self, input):
        F, (rows, columns) = torch.nn.functional, self.weight.shape
        weight = F.pad(self.weight, (0, -columns % {1}, 0, -rows % {1}))
        bias = None if self.bias is None else F.pad(self.bias, (0, -rows % {1}))
        input = F.pad(input, (0, -columns % {1})) if columns % {1} else input
        return F.linear(input, weight, bias)[..., :rows].contiguous()

for name, layer in model.named_modules():
    named = any(fnmatch.fnmatchcase("." + name, "*." + end) for end in [{2}])
    if named and {0} in (getattr(layer, "in_features", 0), getattr(layer, "out_features", 0)):
        plain = type(layer) is torch.nn.Linear and type(layer.weight) is torch.nn.Parameter
        lora = "lora_" in name or "base_layer" in name
        if plain and layer.weight.dim() == 2 and "forward" not in vars(layer) and not lora:
            layer.__class__ = PaddedLinear{0}
        elif not type(layer).__name__.startswith("PaddedLinear"):
            print(repr(name), "is left alone: it is quantised, LoRA, sharded or not a plain Linear")
)";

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

std::optional<Snippet> padded_linear_code(const Situation& s, std::int64_t size) {
  std::vector<std::string> patterns;
  patterns.reserve(s.layers.size());
  for (const std::string& layer : s.layers) patterns.push_back(pattern_of(layer));
  if (patterns.empty() || patterns.size() > kMostLayersNamed) patterns = {pattern_of("*")};
  return pytorch_code(s, Placement::model,
                      formatted(kPaddedLinear, size, multiple_for(s.facts), join(patterns, ", ")));
}

std::optional<Snippet> padded_product_code(const Situation& s) {
  return pytorch_code(s, Placement::line,
                      formatted(R"(pad, (inner, columns) = torch.nn.functional.pad, b.shape[-2:]
y = (pad(a, (0, -inner % {0})) @ pad(b, (0, -columns % {0}, 0, -inner % {0})))[..., :columns].contiguous()
)",
                                multiple_for(s.facts)));
}

std::optional<Snippet> weight_padded_once_code(const Situation& s) {
  return pytorch_code(s, Placement::line,
                      formatted(R"(F, (rows, columns) = torch.nn.functional, layer.weight.shape
if not hasattr(layer, "padded"):
    bias = None if layer.bias is None else F.pad(layer.bias.detach(), (0, -rows % {0}))
    layer.padded = F.pad(layer.weight.detach(), (0, -columns % {0}, 0, -rows % {0})), bias
y = F.linear(F.pad(x, (0, -columns % {0})), *layer.padded)[..., :rows].contiguous()
)",
                                multiple_for(s.facts)));
}

std::optional<Snippet> padded_conv_code(const Situation& s) {
  const ConvShape* conv = s.facts.conv();
  if (conv == nullptr || conv->groups > 1) return std::nullopt;
  return pytorch_code(s, Placement::line, R"(def padded(t, *dimensions):
    extra = [-size % 8 * (i in dimensions) for i, size in enumerate(t.shape)]
    return torch.nn.functional.pad(t, [n for size in reversed(extra) for n in (0, size)])

weights = {name: padded(t, 0, 1) for name, t in layer.named_parameters()}
y = torch.func.functional_call(layer, weights, padded(x, 1))[:, : layer.out_channels]
)");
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
