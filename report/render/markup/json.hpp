// For source files that build a JSON document. It is slow to compile, so no other header includes it.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace tcwatch {

using Json = nlohmann::ordered_json;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

// Bytes that are not UTF-8 become U+FFFD. Without an indent the result is one line.
inline std::string dumped(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tcwatch
