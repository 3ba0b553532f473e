#include "report/names/words.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tcwatch::names {
namespace {

// No pattern needs more, and it bounds the time that `*` can take.
constexpr std::size_t kLongestWord = 64;

bool begins_word(std::string_view identifier, std::size_t at) {
  if (at == 0 || identifier[at - 1] == '_') return true;
  if (!is_upper(identifier[at])) return false;
  return !is_upper(identifier[at - 1]) || (at + 1 < identifier.size() && is_lower(identifier[at + 1]));
}

// How much of the text the first element of the pattern takes, which it removes. 0 if they differ.
std::size_t take_element(std::string_view text, std::string_view& pattern) {
  const std::string_view element = pattern.substr(0, pattern[0] == '[' ? pattern.find(']') + 1 : 1);
  pattern.remove_prefix(element.size());
  if (element[0] == '#') return std::ranges::find_if_not(text, is_digit) - text.begin();
  return !text.empty() && element.find(text[0]) != std::string_view::npos ? 1 : 0;
}

bool starts_with_pattern(std::string_view text, std::string_view pattern) {
  while (!pattern.empty()) {
    if (pattern[0] == '$') return text.size() <= 1;
    if (pattern[0] == '*') {
      if (starts_with_pattern(text, pattern.substr(1))) return true;
      if (text.empty() || text[0] == '_') return false;
      text.remove_prefix(1);
    } else if (const std::size_t taken = take_element(text, pattern)) {
      text.remove_prefix(taken);
    } else {
      return false;
    }
  }
  return text.empty() || text[0] == '_';
}

std::string_view take_pattern(std::string_view& patterns) {
  const std::string_view pattern = patterns.substr(0, patterns.find(' '));
  patterns.remove_prefix(std::min(patterns.size(), pattern.size() + 1));
  return pattern;
}

}  // namespace

bool word_matches(std::string_view word, std::string_view patterns) {
  while (!patterns.empty()) {
    if (starts_with_pattern(word, take_pattern(patterns))) return true;
  }
  return false;
}

void Words::append(std::span<const std::string_view> identifiers) {
  for (const std::string_view identifier : identifiers) {
    for (std::size_t start = 0, end = 0; start < identifier.size(); start = end) {
      end = start + 1;
      if (identifier[start] == '_') continue;
      while (end < identifier.size() && identifier[end] != '_' && !begins_word(identifier, end)) ++end;
      starts_.push_back(text_.size());
      text_ += to_lower(identifier.substr(start, std::min(end - start, kLongestWord)));
      text_ += '_';
    }
  }
}

std::optional<std::size_t> Words::find(std::string_view patterns) const {
  while (!patterns.empty()) {
    std::string_view pattern = take_pattern(patterns);
    const bool anchored = pattern.starts_with('^');
    if (anchored) pattern.remove_prefix(1);
    const std::size_t count = anchored ? std::min<std::size_t>(1, size()) : size();
    for (std::size_t index = 0; index < count; ++index) {
      if (is_lower(pattern[0]) && pattern[0] != text_[starts_[index]]) continue;
      if (starts_with_pattern(std::string_view(text_).substr(starts_[index]), pattern)) return index;
    }
  }
  return std::nullopt;
}

bool Words::matches_at(std::size_t index, std::string_view patterns) const {
  return index < size() && word_matches(std::string_view(text_).substr(starts_[index]), patterns);
}

std::string_view Words::operator[](std::size_t index) const {
  if (index >= size()) return {};
  return std::string_view(text_).substr(starts_[index], text_.find('_', starts_[index]) - starts_[index]);
}

}  // namespace tcwatch::names
