// Identifiers as words, so that a pattern meets `gemm` in `fusedGemm_kernel` and not in `fbgemm`.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tcwatch::names {

// Whatever the locale of the host process.
constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
constexpr bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}
constexpr bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}
constexpr bool is_identifier_character(char c) {
  return is_lower(c) || is_upper(c) || is_digit(c) || c == '_';
}

// A pattern is one or more whole words joined by `_`. In it `#` stands for a number, `[sd]` for one of those
// letters and `*` for any part of a word; `^` and `$` tie it to the first and the last word.
// A list of patterns is separated by spaces, and matches when any of them does.
bool word_matches(std::string_view word, std::string_view patterns);

class Words {
 public:
  // Splits at underscores and where the case changes, and lowers the case.
  void append(std::span<const std::string_view> identifiers);

  // The index of the word at which the first of the patterns to match begins.
  std::optional<std::size_t> find(std::string_view patterns) const;
  bool has(std::string_view patterns) const { return find(patterns).has_value(); }
  bool matches_at(std::size_t index, std::string_view patterns) const;

  std::size_t size() const { return starts_.size(); }
  std::string_view operator[](std::size_t index) const;  // empty past the end

 private:
  std::string text_;  // each word is followed by `_`
  std::vector<std::size_t> starts_;
};

}  // namespace tcwatch::names
