#include "report/causes/advice/snippet.hpp"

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

Fix by_switch(const Situation& s, std::string text, std::string label, std::string_view function,
              Precision precision) {
  if (!s.under(Framework::pytorch)) return {std::move(text)};
  return {std::move(text), pytorch_code(s, Placement::start, body_of(function)),
          Remedy{std::move(label), formatted("hold({})", function), precision}};
}

std::string missing_kernels(const Situation& s) {
  struct SlowPath {
    std::string_view word, package;
  };
  constexpr std::array kSlowPaths{SlowPath{"delta_rule", "flash-linear-attention"},
                                  SlowPath{"_scan", "mamba_ssm"}, SlowPath{"selective_state", "mamba_ssm"},
                                  SlowPath{"Mixer.torch_forward", "mamba_ssm"},
                                  SlowPath{"Mixer.slow_forward", "mamba_ssm"}};
  for (const CallSite& site : s.facts.op.call_sites) {
    if (!site.library || !contains(site.library->file, "transformers/")) continue;
    for (const auto& [word, package] : kSlowPaths) {
      if (contains(site.library->function, word))
        return formatted(
            " Transformers runs this slow path when the package `{}` is missing: install it first.", package);
    }
  }
  return "";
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
