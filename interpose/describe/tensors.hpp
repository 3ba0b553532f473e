// cuDNN's tensors, from either of its interfaces, and the problems that they make.
#pragma once

#include <array>

#include "interpose/describe/library.hpp"

namespace tcwatch::interpose::dnn {

struct Tensor {
  using Axes = std::array<std::int64_t, CUDNN_DIM_MAX>;
  int rank = 0;  // 0 if it could not be read
  Axes sizes{}, strides{};
  DataType type{};
  std::uint8_t alignment = 0;
  bool vectorized = false;

  // Counting back from the last axis, which is 0.
  std::int64_t size_back(int axis) const { return sizes[rank - 1 - axis]; }
  std::int64_t stride_back(int axis) const { return strides[rank - 1 - axis]; }
};

void set_operands(Call& call, const Tensor& a, const Tensor& b, const Tensor& c, const Tensor& d);

// `shape` gives the pass and the convolution's own parameters. Tensors are x, w and y in every pass.
void describe_convolution(Call& call, ConvShape shape, const Tensor& x, const Tensor& w, const Tensor& y);
// C = A B, in cuDNN's row-major terms.
void describe_matmul(Call& call, const Tensor& a, const Tensor& b, const Tensor& c);

}  // namespace tcwatch::interpose::dnn
