// Writes JSON. A value is kept as its text, so a document of any size costs no tree, in memory or to compile.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "base/named_enum.hpp"

namespace tcwatch {

// Json{{"name", op.name}, {"calls", op.calls}, {"sites", Json::list(op.call_sites, site_json)}}
class Json {
 public:
  struct Member;

  Json() = default;  // null
  Json(std::initializer_list<Member> members);
  Json(std::string_view text);  // bytes that are not UTF-8 become U+FFFD
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(double number);  // null unless it is finite
  Json(std::integral auto number) : text_(spelled(number)) {}

  template <class Enum>
    requires std::is_enum_v<Enum>
  Json(Enum value) : Json(name_of(value)) {}

  template <class Value>
  Json(const std::optional<Value>& value) : Json(value ? Json(*value) : Json()) {}

  static Json object();
  static Json list(std::initializer_list<Json> elements = {});
  static Json list(const auto& range, const auto& convert) {
    Json result = list();
    for (const auto& element : range) result.push(convert(element));
    return result;
  }
  static Json list(const auto& range) {
    return list(range, [](const auto& same) -> auto& { return same; });
  }
  // `text` must be valid JSON.
  static Json written(std::string text);

  Json& add(std::string_view name, const Json& value);  // to an object
  Json& push(const Json& element);                      // to a list

  bool is_null() const { return text_ == "null"; }
  const std::string& text() const { return text_; }  // on one line
  std::string indented() const;                      // a line for each member and element

 private:
  static std::string spelled(bool truth) { return truth ? "true" : "false"; }
  static std::string spelled(std::integral auto number) { return std::to_string(number); }

  std::string text_ = "null";
};

struct Json::Member {
  std::string_view name;
  Json value;
};

// The text that the inside of a JSON string stands for. What is not valid JSON stays as it is.
std::string unescaped(std::string_view value);

// Where and why the text is not JSON.
std::string syntax_error_in(std::string_view text);

}  // namespace tcwatch
