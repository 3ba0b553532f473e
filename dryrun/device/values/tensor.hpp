// A kernel's operand, as a strided view of the known contents of memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "dryrun/device/values/numbers.hpp"

namespace tcwatch::dryrun {

// A field of a kernel's argument, or 0 if it lies beyond that.
inline std::int64_t field(Element type, std::string_view argument, std::size_t offset = 0) {
  return static_cast<std::int64_t>(decode(type, argument, offset));
}

inline std::uintptr_t pointer_in(std::string_view argument, std::size_t offset = 0) {
  return field(Element::i64, argument, offset);
}

inline std::size_t count_in(std::string_view argument) {
  return field(argument.size() == sizeof(int) ? Element::i32 : Element::i64, argument);
}

struct Axis {
  std::size_t size;
  std::size_t stride;  // in bytes
};

// The elements in order, or a single one that stands for them all.
using Elements = std::vector<Number>;

struct Tensor {
  std::uintptr_t address;
  Element element;
  std::vector<Axis> axes;  // fastest first

  static Tensor dense(std::uintptr_t address, Element element, std::size_t count);
  std::size_t count() const;
  std::size_t extent() const;  // the bytes from its first element to the end of its last
  std::size_t offset_of(std::size_t index) const;

  // Whether its elements are few enough to be computed one by one.
  bool is_small() const;

  // Empty if its elements differ and it is not small.
  std::optional<Elements> read() const;
  void write(const Elements& elements) const;
};

// PyTorch's OffsetCalculator: the axes that several operands share, with strides for each.
struct OffsetCalculator {
  std::string_view bytes;
  std::size_t operands;

  std::size_t size() const;  // of the structure
  std::vector<Axis> axes(std::size_t operand) const;
};

}  // namespace tcwatch::dryrun
