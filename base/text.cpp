#include "base/text.hpp"

#include <utf8cpp/utf8.h>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "base/format.hpp"

namespace tcwatch {
namespace {

bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0) == 0x80;
}

// C0 and C1 controls, line separators, and the marks that reorder text on screen.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

// Swapping two neighbours counts as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row, two_above = row;
  for (std::size_t i = 0; i < a.size(); ++i) {
    two_above = std::exchange(above, row);
    row[0] = i + 1;
    for (std::size_t j = 1; j < row.size(); ++j) {
      row[j] = std::min({above[j - 1] + (a[i] == b[j - 1] ? 0 : 1), above[j] + 1, row[j - 1] + 1});
      if (i > 0 && j > 1 && a[i] == b[j - 2] && a[i - 1] == b[j - 1])
        row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string to_lower(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (const auto& part : parts) {
    if (&part != parts.data()) result += separator;
    result += part;
  }
  return result;
}

std::string first_few(std::vector<std::string> names, std::size_t most) {
  const std::size_t more = names.size() - std::min(names.size(), most);
  names.resize(names.size() - more);
  return join(names, ", ") + (more > 0 ? formatted(" and {} more", more) : "");
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  return parse_whole<std::int64_t>(text);
}

std::optional<double> parse_number(std::string_view text) {
  const auto value = parse_whole<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

void append_utf8(char32_t code_point, std::string& text) {
  const bool valid = code_point < 0xd800 || (code_point > 0xdfff && code_point <= 0x10ffff);
  utf8::append(valid ? code_point : U'\ufffd', std::back_inserter(text));
}

std::string valid_utf8(std::string_view text) {
  return utf8::replace_invalid(std::string(text));
}

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; }))
    return std::string(text);
  std::string result;
  for (const std::uint32_t code : utf8::utf8to32(valid_utf8(text))) {
    if (is_control(code)) {
      result += code < 0x100 ? formatted("\\x{:02x}", code) : formatted("\\u{:04x}", code);
    } else {
      append_utf8(code, result);
    }
  }
  return result;
}

std::string shortened(std::string_view text, std::size_t limit) {
  constexpr std::string_view kEllipsis = "...";
  if (text.size() <= limit) return std::string(text);
  std::size_t kept = limit - std::min(limit, kEllipsis.size());
  while (kept > 0 && is_continuation(text[kept])) --kept;
  return std::string(text.substr(0, kept)).append(kEllipsis);
}

std::string wrapped(std::string_view lead, std::string_view text, std::size_t width) {
  std::string result(lead);
  std::size_t column = lead.size();
  while (!text.empty()) {
    std::size_t end = 0;
    for (bool code = false; end < text.size() && (code || text[end] != ' '); ++end) code ^= text[end] == '`';
    if (column > lead.size() && column + 1 + end > width) {
      result.append("\n").append(lead.size(), ' ');
      column = lead.size();
    } else if (column > lead.size()) {
      result += ' ';
      ++column;
    }
    result += text.substr(0, end);
    column += end;
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return result + '\n';
}

std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> candidates) {
  std::optional<std::string_view> best;
  std::size_t best_distance = std::max<std::size_t>(3, word.size() / 2 + 1);
  for (const auto candidate : candidates) {
    const std::size_t distance = edit_distance(to_lower(word), to_lower(candidate));
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string stable_digest(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a, folded to 48 bits
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return formatted("{:012x}", (hash ^ hash >> 48) & 0xffffffffffff);
}

}  // namespace tcwatch
