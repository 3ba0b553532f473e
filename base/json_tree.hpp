// A parsed JSON document. RapidJSON does the parsing, but its own tree (document.h, as Debian 12 ships it)
// does not compile with Clang 19 or GCC 14.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace tcwatch {

// The values of a document lie in one array, in the order of the text.
struct JsonValue {
  enum class Kind : std::uint8_t { null, boolean, number, string, list, object };

  // Steps through a list's elements or an object's members.
  struct Iterator {
    const JsonValue* at;
    const JsonValue& operator*() const { return *at; }
    void operator++() { at += 1 + at->descendants; }
    bool operator==(const Iterator&) const = default;
  };
  Iterator begin() const { return {this + 1}; }
  Iterator end() const { return {this + 1 + descendants}; }

  std::string_view name() const { return {name_start, name_size}; }  // as a member of an object
  std::string_view text() const { return {text_start, size}; }       // of a boolean, a number or a string
  const JsonValue* find(std::string_view member) const;

  const char* name_start;
  const char* text_start;
  std::uint32_t name_size;
  std::uint32_t size;  // of the text, or the count of elements or members
  std::uint32_t descendants;
  Kind kind;
};

// Its message gives the line and the column.
struct InvalidJson : Error {
  using Error::Error;
};

class JsonTree {
 public:
  static constexpr std::size_t kDeepestNesting = 32;

  // A long list among the document's own members. Each element goes to `take` as it ends, and the tree
  // keeps none of them.
  struct StreamedList {
    std::string_view name;
    std::function<void(const JsonValue&)> take;
  };

  // Throws InvalidJson, or Error for deeper nesting.
  explicit JsonTree(std::string text, const StreamedList& list = {});
  JsonTree(const JsonTree&) = delete;
  JsonTree& operator=(const JsonTree&) = delete;

  const JsonValue& root() const { return values_.front(); }

 private:
  std::string text_;  // with its strings unescaped in place
  std::vector<JsonValue> values_;
};

}  // namespace tcwatch
