#include "interpose/describe/tensors.hpp"

#include <algorithm>

namespace tcwatch::interpose::dnn {
namespace {

TensorLayout layout_of(const Tensor& x, int channel_axis) {
  if (x.vectorized) return TensorLayout::vectorized;
  if (x.strides[channel_axis] == 1) return TensorLayout::nhwc;
  return x.stride_back(0) == 1 ? TensorLayout::nchw : TensorLayout::strided;
}

// A row-major matrix is its own transpose in cuBLAS's column-major terms.
bool row_major(const Tensor& matrix) {
  return matrix.stride_back(0) == 1;
}

std::int64_t leading_dimension(const Tensor& matrix) {
  return matrix.stride_back(row_major(matrix) ? 1 : 0);
}

std::int64_t batch_stride(const Tensor& matrix) {
  return matrix.rank > 2 && matrix.size_back(2) > 1 ? matrix.stride_back(2) : 0;
}

}  // namespace

void set_operands(Call& call, const Tensor& a, const Tensor& b, const Tensor& c, const Tensor& d) {
  call.dtype = {a.type, b.type, c.type, d.type};
  call.alignment = {a.alignment, b.alignment, c.alignment, d.alignment};
}

void describe_convolution(Call& call, ConvShape shape, const Tensor& x, const Tensor& w, const Tensor& y) {
  call.kind = OpKind::conv;
  set_operands(call, x, w, y, y);
  // The backend also takes x as [n, groups, c, ...] with w as [groups, k, c, ...].
  const int channel_axis = x.rank - shape.dimensions - 1;
  if (shape.dimensions == 0 || w.rank != x.rank || (channel_axis != 1 && channel_axis != 2)) return;
  const std::int64_t group_axis_size = channel_axis == 2 ? x.sizes[1] : 1;
  const std::int64_t channels_per_group = w.sizes[channel_axis];
  shape.n = x.sizes[0];
  shape.c = group_axis_size * x.sizes[channel_axis];
  shape.k = group_axis_size * w.sizes[channel_axis - 1];
  shape.groups = channels_per_group > 0 ? std::max<std::int64_t>(shape.c / channels_per_group, 1) : 1;
  shape.layout = layout_of(x, channel_axis);
  for (int i = 0; i < shape.dimensions; ++i) {
    shape.input[i] = x.sizes[channel_axis + 1 + i];
    shape.filter[i] = w.sizes[channel_axis + 1 + i];
  }
  call.set_shape(shape);
}

void describe_matmul(Call& call, const Tensor& a, const Tensor& b, const Tensor& c) {
  call.kind = OpKind::gemm;
  set_operands(call, b, a, c, c);
  if (a.rank < 2 || b.rank < 2 || c.rank < 2) return;
  const MatrixOrder output_order = row_major(c) ? MatrixOrder::column_major : MatrixOrder::row_major;
  GemmShape shape{.m = c.size_back(0),
                  .n = c.size_back(1),
                  .k = a.size_back(0),
                  .trans_a = row_major(b) ? Transpose::none : Transpose::transpose,
                  .trans_b = row_major(a) ? Transpose::none : Transpose::transpose,
                  .order = {.c = output_order, .d = output_order},
                  .leading_dimension = {leading_dimension(b), leading_dimension(a), leading_dimension(c),
                                        leading_dimension(c)},
                  .batch_stride = {batch_stride(b), batch_stride(a), batch_stride(c), batch_stride(c)}};
  for (int axis = 2; axis < c.rank; ++axis) shape.batch *= c.size_back(axis);
  call.set_shape(shape);
}

}  // namespace tcwatch::interpose::dnn
