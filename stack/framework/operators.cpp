#include "stack/framework/operators.hpp"

#include <charconv>

namespace tcwatch::stack {
namespace {

// Exported names add the overload or the device to the operator's own: mm_out, add_Tensor, addmm_cuda.
constexpr std::string_view kVariants[] = {"_symint", "_cuda",   "_cpu",         "_out",
                                          "_dtype",  "_Tensor", "_output_mask", "_padding"};

// The name that follows `prefix`, if `ending` follows it in turn. Names are mangled as length and text.
std::string_view name_between(std::string_view symbol, std::string_view prefix, std::string_view ending) {
  if (!symbol.starts_with(prefix)) return {};
  std::size_t length = 0;
  const std::string_view rest(std::from_chars(symbol.begin() + prefix.size(), symbol.end(), length).ptr,
                              symbol.end());
  return length < rest.size() && rest.substr(length).starts_with(ending) ? rest.substr(0, length)
                                                                         : std::string_view();
}

}  // namespace

std::string scope_of(std::string_view symbol) {
  const auto node = name_between(symbol, "_ZN5torch8autograd9generated", "5applyE");
  if (!node.empty()) return std::string(node);
  auto name = name_between(symbol, "_ZN2at4_ops", "4callE");
  if (name.empty()) name = name_between(symbol, "_ZN2at4_ops", "10redispatchE");
  if (name.empty()) name = name_between(symbol, "_ZN2at6native", "E");
  for (const auto variant : kVariants) {
    if (name.ends_with(variant)) name.remove_suffix(variant.size());
  }
  return name.empty() ? "" : "aten::" + std::string(name);
}

bool is_autograd_engine(std::string_view symbol) {
  return symbol.starts_with("_ZN5torch8autograd6Engine");
}

}  // namespace tcwatch::stack
