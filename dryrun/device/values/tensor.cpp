#include "dryrun/device/values/tensor.hpp"

#include <algorithm>

#include "dryrun/device/values/contents.hpp"

namespace tcwatch::dryrun {
namespace {

// A batch's tokens and masks steer a program. Floating-point tensors seldom do, and are many.
constexpr std::size_t kMostIntegers = std::size_t{1} << 16;
constexpr std::size_t kMostFloats = 1024;

// OffsetCalculator is `int dims; IntDivider sizes[25]; uint32_t strides[25][operands]`.
constexpr std::size_t kMostAxes = 25;
constexpr std::size_t kWord = 4;
constexpr std::size_t kDividerBytes = 12;
constexpr std::size_t kStridesOffset = kWord + kMostAxes * kDividerBytes;

std::size_t extent_of(const Tensor& tensor) {
  std::size_t bytes = size_of(tensor.element);
  for (const Axis& axis : tensor.axes) bytes += (axis.size - 1) * axis.stride;
  return bytes;
}

std::size_t offset_of(const Tensor& tensor, std::size_t index) {
  std::size_t offset = 0;
  for (const Axis& axis : tensor.axes) {
    offset += index % axis.size * axis.stride;
    index /= axis.size;
  }
  return offset;
}

}  // namespace

Tensor Tensor::dense(std::uintptr_t address, Element element, std::size_t count) {
  return {address, element, {{count, size_of(element)}}};
}

std::size_t Tensor::count() const {
  std::size_t product = 1;
  for (const Axis& axis : axes) product *= axis.size;
  return product;
}

bool Tensor::is_small() const {
  return count() > 0 && count() <= (is_floating(element) ? kMostFloats : kMostIntegers) &&
         extent_of(*this) <= contents::kLargestValue;
}

std::optional<Elements> Tensor::read() const {
  const auto pattern = contents::repeated_pattern(address, extent_of(*this));
  if (pattern && pattern->empty()) return Elements{0};
  if (pattern && size_of(element) % pattern->size() == 0) {
    return Elements{decode(element, contents::known_prefix(address, size_of(element)), 0)};
  }
  if (!is_small()) return std::nullopt;
  const std::string bytes = contents::known_prefix(address, extent_of(*this));
  Elements elements(count());
  for (std::size_t i = 0; i < elements.size(); ++i) elements[i] = decode(element, bytes, offset_of(*this, i));
  return elements;
}

void Tensor::write(const Elements& elements) const {
  const std::size_t extent = extent_of(*this);
  if (elements.size() == 1 && extent == count() * size_of(element)) {
    contents::remember(address, extent, encode(element, elements.front()));
  } else if (is_small()) {
    std::string bytes = contents::known_prefix(address, extent);
    bytes.resize(extent);
    for (std::size_t i = 0, total = count(); i < total; ++i) {
      encode(element, elements[i % elements.size()]).copy(&bytes[offset_of(*this, i)], size_of(element));
    }
    contents::remember(address, extent, bytes);
  } else {
    contents::forget_value_at(address);
  }
}

std::size_t OffsetCalculator::size() const {
  return kStridesOffset + kMostAxes * operands * kWord;
}

std::vector<Axis> OffsetCalculator::axes(std::size_t operand) const {
  const auto word = [&](std::size_t offset) {
    return static_cast<std::uint32_t>(field(Element::i32, bytes, offset));
  };
  std::vector<Axis> result;
  for (std::size_t axis = 0; axis < std::min<std::size_t>(word(0), kMostAxes); ++axis) {
    result.push_back(
        {word(kWord + axis * kDividerBytes), word(kStridesOffset + (axis * operands + operand) * kWord)});
  }
  return result;
}

}  // namespace tcwatch::dryrun
