#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tcwatch {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string to_lower(std::string_view text);
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// "a, b, c and 5 more"
std::string first_few(std::vector<std::string> names, std::size_t most = 5);

// The whole of `text` as a number.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

// What is no Unicode character becomes U+FFFD.
void append_utf8(char32_t code_point, std::string& text);

// Replaces what is not valid UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view text);

// One line of valid UTF-8 with no terminal escapes: control characters become \xNN or \uNNNN.
std::string printable(std::string_view text);

// At most `limit` bytes, ending in "..." when cut, and never cut inside a character.
std::string shortened(std::string_view text, std::size_t limit);

// Breaks at spaces, but not between backticks, so that code can be copied. The first line starts with `lead`,
// the others with as many spaces, and each ends with a newline.
std::string wrapped(std::string_view lead, std::string_view text, std::size_t width);

// The candidate that `word` is most likely a misspelling of.
std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> candidates);

// A digest for ids: the same on every machine and in every release.
std::string stable_digest(std::string_view text);

}  // namespace tcwatch
