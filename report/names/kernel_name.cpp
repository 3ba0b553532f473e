#include "report/names/kernel_name.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "base/text.hpp"
#include "report/names/families.hpp"
#include "report/names/operands.hpp"
#include "report/names/symbol.hpp"

namespace tcwatch {
namespace {

// What decides comes early, and the longest names met are a third of this.
constexpr std::size_t kLongestName = 32'768;

// Functions that only run the class that they are given.
constexpr std::string_view kWrappers = "^kernel$ ^kernel2$ ^device_kernel$ ^kernel_entry$";

bool is_wrapper(const names::Symbol& symbol) {
  if (symbol.path.empty() || symbol.subject.empty()) return false;
  names::Words function;
  function.append(std::span(symbol.path).last(1));
  return function.has(kWrappers);
}

names::NameWords words_of(const names::Symbol& symbol) {
  names::NameWords words;
  if (symbol.path.empty()) return words;
  const std::span path(symbol.path);
  words.scope.append(path.first(path.size() - 1));
  words.arguments.append(symbol.arguments);
  if (is_wrapper(symbol)) {
    words.title.append(symbol.subject);
  } else {
    // `gemvx::kernel` is named by its namespace.
    words.title.append(path.last(path.back() == "kernel" && path.size() > 1 ? 2 : 1));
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
  return parsed;
}

std::string demangled(std::string_view name) {
  std::string copy(name);
  if (!names::is_mangled(name)) return copy;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(copy.c_str(), nullptr, nullptr, nullptr), &std::free);
  return text ? text.get() : copy;
}

std::string short_kernel_name(std::string_view name, std::size_t limit) {
  const names::Symbol symbol = names::read_symbol(name.substr(0, kLongestName));
  if (is_wrapper(symbol)) return shortened(qualified(symbol.subject), limit);
  const std::string plain = demangled(name);
  if (symbol.path.empty()) return shortened(plain, limit);
  const std::string_view function = names::declarator_of(plain).function;
  const bool is_cpp = names::is_mangled(name) || contains(function, "::");
  std::string text = is_cpp ? qualified(symbol.path) : std::string(function);
  if (text.size() > limit) text = symbol.path.back();
  if (const std::string_view arguments = names::declarator_of(plain).arguments; !arguments.empty()) {
    text.append("<").append(arguments).append(">");
  }
  return shortened(text, limit);
}

}  // namespace tcwatch
