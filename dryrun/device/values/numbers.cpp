#include "dryrun/device/values/numbers.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

namespace tcwatch::dryrun {
namespace {

constexpr std::uint16_t kHalfSign = 0x8000;
constexpr std::uint16_t kHalfInfinity = 0x7c00;
constexpr std::uint16_t kHalfNan = 0x7e00;

template <class Value>
Value read(const char* bytes) {
  Value value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

std::string bytes_of(const auto& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

float from_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 0x1f;
  const int fraction = bits & 0x3ff;
  float size =
      std::ldexp(static_cast<float>(exponent == 0 ? fraction : fraction + 0x400), std::max(exponent, 1) - 25);
  if (exponent == 0x1f) size = fraction == 0 ? INFINITY : NAN;
  return (bits & kHalfSign) != 0 ? -size : size;
}

std::uint16_t to_half(float value) {
  if (std::isnan(value)) return kHalfNan;
  const std::uint16_t sign = std::signbit(value) ? kHalfSign : 0;
  const float size = std::fabs(value);
  if (size >= 65520) return sign | kHalfInfinity;
  const int exponent = size < 0x1p-14F ? -14 : std::ilogb(size);
  return sign |
         static_cast<std::uint16_t>(((exponent + 14) << 10) + std::lrint(std::ldexp(size, 10 - exponent)));
}

std::uint16_t to_bfloat(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return static_cast<std::uint16_t>((std::isnan(value) ? bits : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

std::int64_t to_integer(Number value) {
  return value >= -0x1p63L && value < 0x1p63L ? static_cast<std::int64_t>(value) : 0;
}

}  // namespace

std::size_t size_of(Element element) {
  constexpr std::array<std::size_t, 10> kSizes{1, 1, 1, 2, 4, 8, 2, 2, 4, 8};
  return kSizes[static_cast<std::size_t>(element)];
}

bool is_floating(Element element) {
  return element >= Element::f16;
}

Number decode(Element element, std::string_view bytes, std::size_t offset) {
  if (offset + size_of(element) > bytes.size()) return 0;
  const char* at = bytes.data() + offset;
  // clang-format off
  switch (element) {
    case Element::boolean: return *at != 0 ? 1 : 0;
    case Element::u8:      return read<std::uint8_t>(at);
    case Element::i8:      return read<std::int8_t>(at);
    case Element::i16:     return read<std::int16_t>(at);
    case Element::i32:     return read<std::int32_t>(at);
    case Element::i64:     return read<std::int64_t>(at);
    case Element::f16:     return from_half(read<std::uint16_t>(at));
    case Element::bf16:    return std::bit_cast<float>(std::uint32_t{read<std::uint16_t>(at)} << 16);
    case Element::f32:     return read<float>(at);
    case Element::f64:     return read<double>(at);
  }
  // clang-format on
  return 0;
}

std::string encode(Element element, Number value) {
  // clang-format off
  switch (element) {
    case Element::boolean: return bytes_of(value != 0);
    case Element::f16:     return bytes_of(to_half(static_cast<float>(value)));
    case Element::bf16:    return bytes_of(to_bfloat(static_cast<float>(value)));
    case Element::f32:     return bytes_of(static_cast<float>(value));
    case Element::f64:     return bytes_of(static_cast<double>(value));
    default:               return bytes_of(to_integer(value)).substr(0, size_of(element));
  }
  // clang-format on
}

}  // namespace tcwatch::dryrun
