// The arguments of a PyTorch operator.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "capture/problem.hpp"

namespace tcwatch {

inline constexpr std::size_t kMaxArguments = 64;

// As PyTorch's profiler spells them: "[4, 128]", "c10::Half", "[128, 1]", "True". Any may be empty.
struct ArgumentText {
  std::string_view sizes, type, strides, value;
};

using Integers = std::vector<std::int64_t>;

// Whatever was not recorded, or makes no sense, is empty.
struct Argument {
  Integers sizes;    // all positive. A list of tensors stands as one
  Integers strides;  // as many as there are sizes
  DataType type = DataType::unknown;
  double element_bytes = 0;  // also of types that nothing multiplies, such as bool
  Integers value;            // of a scalar or a list; True is 1
  Integers axes;             // the same, where it may count from the end
};

class ArgumentList {
 public:
  void add(const ArgumentText& text);

  // An empty argument for a position that does not exist, such as -1.
  const Argument& operator[](int position) const;
  auto begin() const { return list_.begin(); }
  auto end() const { return list_.end(); }
  int last() const { return static_cast<int>(list_.size()) - 1; }

 private:
  std::vector<Argument> list_;
};

// As python/tcwatch/_operators.py writes them: a line for each, after one that is skipped.
ArgumentList described_arguments(std::string_view description);

// The type that an argument such as `out_dtype` names.
DataType named_type(const Argument& argument);

}  // namespace tcwatch
