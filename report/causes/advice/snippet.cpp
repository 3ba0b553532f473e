#include "report/causes/advice/snippet.hpp"

#include "base/json.hpp"

namespace tcwatch::causes {

std::optional<Snippet> pytorch_code(const Situation& s, Placement where, std::string code) {
  if (!s.under(Framework::pytorch)) return std::nullopt;
  return Snippet{Language::python, where, std::move(code)};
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
