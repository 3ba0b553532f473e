#include "report/causes/advice/snippet.hpp"

#include <algorithm>
#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "report/causes/advice/source.hpp"

namespace tcwatch::causes {

std::optional<Snippet> pytorch_code(const Situation& s, Placement where, std::string code) {
  if (!s.under(Framework::pytorch)) return std::nullopt;
  return Snippet{Language::python, where, std::move(code)};
}

Fix automatic(const Situation& s, std::string text, Remedy remedy) {
  if (!s.under(Framework::pytorch)) return {std::move(text)};
  return {std::move(text),
          pytorch_code(s, Placement::start, definitions_for(remedy.call) + remedy.call + '\n'), remedy};
}

std::string sizes_text(const Situation& s, const std::function<std::int64_t(const Facts&)>& size_of) {
  std::set<std::int64_t> sizes;
  for (const Symptom& one : s.root.symptoms) sizes.insert(size_of(*one.facts));
  sizes.erase(0);
  std::string text;
  for (const std::int64_t size : sizes) text += formatted("{}{}", text.empty() ? "" : ", ", size);
  return text;
}

Fix by_switch(const Situation& s, std::string text, std::string label, std::string_view function,
              Precision precision) {
  if (!s.under(Framework::pytorch)) return {std::move(text)};
  return {std::move(text), pytorch_code(s, Placement::start, body_of(function)),
          Remedy{std::move(label), formatted("hold({})", function), precision}};
}

std::string missing_kernels(const Situation& s) {
  // Of a function or a layer. A Mamba mixer's own linear layers have another type.
  constexpr auto kSlowPaths =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"delta_rule", "flash-linear-attention"},
                                                                    {"DeltaNet", "flash-linear-attention"},
                                                                    {"_scan", "mamba_ssm"},
                                                                    {"Mamba", "mamba_ssm"},
                                                                    {"Mixer", "mamba_ssm"}});
  const Op& op = s.facts.op;
  std::string names;
  for (const LayerShare& layer : op.by_layer)
    names += s.uses("transformers.models") && !contains(layer.type, "For") ? layer.type : "";
  for (const CallSite& site : op.call_sites) {
    if (site.library && contains(site.library->file, "transformers/") &&
        !contains(site.library->function, "."))
      names += site.library->function;
  }
  const auto* found =
      std::ranges::find_if(kSlowPaths, [&](const auto& path) { return contains(names, path.first); });
  if (found == kSlowPaths.end()) return "";
  return formatted(" Install `{}`: without its kernels, transformers falls back to this code.",
                   found->second);
}

std::string record_sizes(const Situation& s) {
  return formatted("Run the job under tcwatch{}",
                   s.under(Framework::pytorch) ? ", or profile it eagerly with `record_shapes=True`" : "");
}

std::optional<Snippet> library_code(const Situation& s, std::string code) {
  if (!s.under(Framework::none)) return std::nullopt;
  return Snippet{Language::cpp, Placement::line, std::move(code)};
}

// Python reads a JSON string as the same text.
std::string python_string(std::string_view text) {
  return Json(text).text();
}

std::string_view torch_dtype(DataType type) {
  if (type == DataType::bf16) return "torch.bfloat16";
  if (type == DataType::fp16) return "torch.float16";
  return type == DataType::complex64 ? "torch.complex64" : "torch.float32";
}

}  // namespace tcwatch::causes
