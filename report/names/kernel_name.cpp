#include "report/names/kernel_name.hpp"

#include <algorithm>

#include "base/demangle.hpp"
#include "base/text.hpp"
#include "report/names/families.hpp"
#include "report/names/motion.hpp"
#include "report/names/operands.hpp"
#include "report/names/softmax.hpp"
#include "report/names/symbol.hpp"

namespace tcwatch {
namespace {

// The deciding words come early, and the longest real names are a third of this.
constexpr std::size_t kLongestName = 32'768;

// Functions that only run the class that they are given, and classes that only guard another.
constexpr std::string_view kWrappers = "^kernel$ ^kernel2$ ^device_kernel$ ^kernel_entry$";
constexpr std::string_view kGuards = "^enable";

bool is_named(const names::Path& path, std::string_view patterns) {
  names::Words words;
  words.append(std::span(path).last(1));
  return words.has(patterns);
}

// Null unless the function is a wrapper.
const names::Path* wrapped_class(const names::Symbol& symbol) {
  if (symbol.path.empty() || symbol.subjects.empty() || !is_named(symbol.path, kWrappers)) return nullptr;
  if (is_named(symbol.subjects[0], "^int$ ^long$ ^float$ ^double$ ^half$ ^true$ ^false$")) return nullptr;
  return &*std::find_if_not(symbol.subjects.begin(), symbol.subjects.end() - 1,
                            [](const names::Path& path) { return is_named(path, kGuards); });
}

names::NameWords words_of(const names::Symbol& symbol) {
  names::NameWords words;
  if (symbol.path.empty()) return words;
  const auto scope = std::span(symbol.path).first(symbol.path.size() - 1);
  words.scope.append(scope);
  words.arguments.append(symbol.arguments);
  const names::Path* wrapped = wrapped_class(symbol);
  words.title.append(wrapped != nullptr ? std::span(*wrapped) : std::span(symbol.path).last(1));
  words.title_is_truncated = (wrapped != nullptr ? *wrapped : symbol.path).back().ends_with(names::kEllipsis);
  // `gemvx::kernel` is named by its namespace, which a mangled name does not repeat in the arguments.
  if (symbol.path.back() == "kernel") words.title.append(scope);
  if (words.title_is_truncated && words.scope.has("gemvx cub")) {
    words.title = {};
    words.title.append(symbol.path);
  }
  return words;
}

std::string qualified(const std::vector<std::string_view>& path) {
  return join({path.begin(), path.end()}, "::");
}

}  // namespace

KernelName parse_kernel_name(std::string_view name) {
  const names::NameWords words = words_of(names::read_symbol(name.substr(0, kLongestName)));
  KernelName parsed = names::classify(words);
  if (parsed.role == KernelRole::matrix) names::read_operands(words, parsed);
  if (parsed.work == KernelWork::softmax) names::read_softmax_rows(name.substr(0, kLongestName), parsed);
  if (parsed.role == KernelRole::other) parsed.motion = names::motion_of(name.substr(0, kLongestName));
  parsed.measures_distances = contains(name, "dist_kernel_cuda_impl") && contains(name, "two");
  parsed.by_inductor = words.title.has("^triton_poi ^triton_per ^triton_red ^triton_tem ^triton_for");
  return parsed;
}

std::string short_kernel_name(std::string_view name, std::size_t limit) {
  const std::string plain = demangled(name.substr(0, kLongestName));
  const names::Symbol symbol = names::read_symbol(plain);
  if (symbol.path.empty()) return shortened(plain, limit);
  const names::Path* wrapped = wrapped_class(symbol);
  const names::Path& path = wrapped != nullptr ? *wrapped : symbol.path;
  const auto [function, arguments] = names::declarator_of(plain);
  // A name that is no C++, such as `fusion.12`, stays as it is.
  const bool is_cpp = wrapped != nullptr || names::is_mangled(plain) || contains(function, "::");
  std::string text = is_cpp ? qualified(path) : std::string(function);
  if (is_cpp && text.size() > limit) text = path.back();
  if (wrapped == nullptr && !arguments.empty()) text.append("<").append(arguments).append(">");
  return shortened(text, limit);
}

}  // namespace tcwatch
