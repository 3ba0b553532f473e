// Walks JSON text without building or copying anything.
//
// The libraries that do this refuse what PyTorch's profiler really writes: control characters, bare quotes
// and invalid UTF-8 in strings, `inf` and `nan`, missing values and trailing commas. This takes them all.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include "base/json.hpp"

namespace tcwatch {

struct JsonFault : std::exception {
  enum class Kind { text_ends, malformed, too_deep, too_large };
  explicit JsonFault(Kind found) : kind(found) {}
  Kind kind;
};

// Every method skips the white space before its token, and throws JsonFault.
class JsonCursor {
 public:
  static constexpr int kMaxDepth = 100;

  explicit JsonCursor(std::string_view text) : at_(text.data()), end_(text.data() + text.size()) {}

  const char* position() const { return at_; }

  char peek() {
    for (; at_ != end_; ++at_) {
      if (!is(*at_, kSpace)) return *at_;
    }
    fail(JsonFault::Kind::text_ends);
  }

  bool accept(char token) {
    if (peek() != token) return false;
    ++at_;
    return true;
  }

  void expect(char token) {
    if (!accept(token)) fail(JsonFault::Kind::malformed);
  }

  // A member's name and its colon.
  std::string_view key() {
    const std::string_view name = string();
    expect(':');
    return name;
  }

  // The text of any value. A string comes without its quotes, and with its escapes; null is empty.
  std::string_view value() {
    const char first = peek();
    if (first == '"') return string();
    const char* start = at_;
    if (first == '{' || first == '[') {
      skip_container();
    } else {
      while (at_ != end_ && !is(*at_, kSpace | kCloser | kOpener)) ++at_;
      if (std::string_view(start, at_) == "null") return {};
    }
    return {start, at_};
  }

  // `visit(key)` must take the member's value. A value that is no object is skipped.
  template <class Visit>
  void members(Visit visit) {
    items('{', '}', [&] { visit(key()); });
  }

  // `visit()` must take one value. A value that is no array is skipped.
  template <class Visit>
  void elements(Visit visit) {
    items('[', ']', visit);
  }

 private:
  static constexpr std::uint8_t kSpace = 1, kCloser = 2, kOpener = 4;
  static constexpr auto kClasses = [] {
    std::array<std::uint8_t, 256> classes{};
    for (const unsigned char letter : {' ', '\t', '\r', '\n'}) classes[letter] = kSpace;
    for (const unsigned char letter : {',', ':', '}', ']'}) classes[letter] = kCloser;
    for (const unsigned char letter : {'"', '{', '[', '\0'}) classes[letter] = kOpener;
    return classes;
  }();

  static bool is(char letter, int classes) {
    return (kClasses[static_cast<unsigned char>(letter)] & classes) != 0;
  }
  [[noreturn]] static void fail(JsonFault::Kind kind);
  void skip_container();

  template <class Visit>
  void items(char open, char close, Visit visit) {
    if (!accept(open)) {
      value();
      return;
    }
    if (++depth_ > kMaxDepth) fail(JsonFault::Kind::too_deep);
    while (!accept(close)) {
      visit();
      if (accept(',')) continue;
      expect(close);
      break;
    }
    --depth_;
  }

  // Most strings are a few bytes long, for which a call of memchr costs more than the search.
  const char* next_quote() const {
    constexpr std::uint64_t kOnes = 0x0101010101010101;
    static_assert(std::endian::native == std::endian::little);
    const char* from = at_;
    for (std::uint64_t word = 0; end_ - from >= 8; from += 8) {
      std::memcpy(&word, from, sizeof word);
      word ^= kOnes * '"';
      if (const auto hits = (word - kOnes) & ~word & kOnes << 7) return from + std::countr_zero(hits) / 8;
    }
    from = std::find(from, end_, '"');
    if (from == end_) fail(JsonFault::Kind::text_ends);
    return from;
  }

  std::string_view string() {
    expect('"');
    const char* start = at_;
    while (true) {
      const char* quote = next_quote();
      at_ = quote + 1;
      const char* escapes = quote;
      while (escapes[-1] == '\\') --escapes;
      if ((quote - escapes) % 2 == 0 && is(peek(), kCloser)) return {start, quote};
    }
  }

  const char* at_;
  const char* end_;
  int depth_ = 0;
};

// Also takes 7.0 and "7", which is what tools that rewrite JSON make of 7.
std::optional<std::int64_t> whole_number(std::string_view value);

}  // namespace tcwatch
