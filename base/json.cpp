#include "base/json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/format.hpp"
#include "base/text.hpp"

namespace tcwatch {
namespace {

void append_quoted(std::string& json, std::string_view text) {
  const auto is_plain = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  if (std::all_of(text.begin(), text.end(), is_plain)) {
    json.append(1, '"').append(text).push_back('"');
    return;
  }
  json += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Removes the closing bracket, ready for one more member or element.
void reopen(std::string& json) {
  json.pop_back();
  if (json.size() > 1) json.push_back(',');
}

}  // namespace

Json::Json(std::initializer_list<Member> members) : text_("{}") {
  for (const auto& [name, value] : members) add(name, value);
}

Json::Json(std::string_view text) : text_() {
  text_.reserve(text.size() + 2);
  append_quoted(text_, text);
}

Json::Json(double number) {
  if (!std::isfinite(number)) return;
  text_ = formatted("{}", number);
  if (text_.find_first_of(".e") == std::string::npos) text_ += ".0";
}

Json Json::object() {
  return written("{}");
}

Json Json::list(std::initializer_list<Json> elements) {
  Json result = written("[]");
  for (const Json& element : elements) result.push(element);
  return result;
}

Json Json::written(std::string text) {
  Json result;
  result.text_ = std::move(text);
  return result;
}

Json& Json::add(std::string_view name, const Json& value) {
  reopen(text_);
  append_quoted(text_, name);
  text_.append(1, ':').append(value.text_).push_back('}');
  return *this;
}

Json& Json::push(const Json& element) {
  reopen(text_);
  text_.append(element.text_).push_back(']');
  return *this;
}

std::string Json::indented() const {
  return nlohmann::ordered_json::parse(text_).dump(2);
}

std::string unescaped(std::string_view value) {
  if (!contains(value, "\\")) return std::string(value);
  const auto text = nlohmann::json::parse(formatted("\"{}\"", value), nullptr, false);
  return text.is_string() ? text.get<std::string>() : std::string(value);
}

std::string syntax_error_in(std::string_view text) try {
  std::ignore = nlohmann::json::parse(text, [](auto&&...) { return false; });
  return "";
} catch (const nlohmann::json::exception& error) {
  const std::string_view cause = error.what();  // after the library's own code for it
  return shortened(cause.substr(cause.find("] ") + 2), 200);
}

}  // namespace tcwatch
