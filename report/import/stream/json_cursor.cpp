#include "report/import/stream/json_cursor.hpp"

#include <charconv>

#include "base/text.hpp"

namespace tcwatch {

void JsonCursor::fail(JsonFault::Kind kind) {
  throw JsonFault(kind);
}

void JsonCursor::skip_container() {
  if (peek() == '{') {
    members([this](std::string_view) { value(); });
  } else {
    elements([this] { value(); });
  }
}

std::optional<std::int64_t> whole_number(std::string_view value) {
  if (value.size() > 2 && value.front() == '"' && value.back() == '"')
    value = value.substr(1, value.size() - 2);
  if (value.ends_with(".0")) value.remove_suffix(2);
  return value.empty() ? std::nullopt : parse_integer(value);
}

}  // namespace tcwatch
