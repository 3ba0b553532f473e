// Enumerations whose enumerators are also their names in reports, so that each is written once.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

// Enumerators count from 0. Captures store these numbers, so add new ones at the end.
#define TCWATCH_ENUM(Name, ...)                                       \
  enum class Name : std::uint8_t { __VA_ARGS__ };                     \
  [[maybe_unused]] constexpr std::string_view enumerator_list(Name) { \
    return #__VA_ARGS__;                                              \
  }

namespace tcwatch {

template <class Enum>
inline constexpr std::size_t kEnumCount = std::ranges::count(enumerator_list(Enum{}), ',') + 1;

template <class Enum>
inline constexpr auto kEnumNames = [] {
  std::array<std::string_view, kEnumCount<Enum>> names;
  std::string_view rest = enumerator_list(Enum{});
  for (auto& name : names) {
    rest.remove_prefix(rest.find_first_not_of(", "));
    name = rest.substr(0, rest.find_first_of(", "));
    rest.remove_prefix(name.size());
  }
  return names;
}();

template <class Enum>
inline constexpr auto kEnumValues = [] {
  std::array<Enum, kEnumCount<Enum>> values{};
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Enum>(i);
  return values;
}();

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  const auto index = static_cast<std::size_t>(value);
  return index < kEnumCount<Enum> ? kEnumNames<Enum>[index] : "unknown";
}

template <class Enum>
constexpr std::optional<Enum> parse_enum(std::string_view name) {
  for (const Enum value : kEnumValues<Enum>) {
    if (name_of(value) == name) return value;
  }
  return std::nullopt;
}

// One value for each enumerator.
template <class Enum, class Value>
struct EnumArray : std::array<Value, kEnumCount<Enum>> {
  constexpr Value& operator[](Enum key) { return this->data()[static_cast<std::size_t>(key)]; }
  constexpr const Value& operator[](Enum key) const { return this->data()[static_cast<std::size_t>(key)]; }
};

}  // namespace tcwatch
