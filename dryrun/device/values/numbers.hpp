// Elements of tensors, as the host computes with them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tcwatch::dryrun {

enum class Element : std::uint8_t { boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64 };

// Holds every value of every Element exactly, on both supported processors.
using Number = long double;

std::size_t size_of(Element element);
bool is_floating(Element element);

// The element at byte `offset`, or 0 if that lies beyond `bytes`.
Number decode(Element element, std::string_view bytes, std::size_t offset);

// Converts as a C++ cast would, with integers wrapping around.
std::string encode(Element element, Number value);

}  // namespace tcwatch::dryrun
