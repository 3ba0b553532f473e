#include "report/facts/alignment.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace tcwatch {
namespace {

using Found = std::vector<Misalignment>;

int alignment_of(std::int64_t elements, DataType type) {
  const auto bits =
      static_cast<std::uint64_t>(elements) * static_cast<std::uint64_t>(element_bytes(type) * 8);
  return 1 << std::clamp(std::countr_zero(bits) - 3, 0, 4);
}

// An unknown size or type counts as aligned. Returns whether the number is at fault.
bool check(Found& found, Cause cause, Dimension name, std::int64_t value, DataType type) {
  const int bytes = alignment_of(value, type);
  if (bytes == kFullAlignment) return false;
  if (std::ranges::find(found, name, &Misalignment::name) == found.end()) {
    found.push_back({cause, name, value, bytes});
  }
  return true;
}

// Whether neighbours in memory run down the columns of op(X). Empty if not known.
std::optional<bool> runs_down_columns(Transpose transpose, MatrixOrder order) {
  if (transpose == Transpose::unknown || order == MatrixOrder::tiled) return std::nullopt;
  return (transpose == Transpose::none) == (order == MatrixOrder::column_major);
}

struct Number {
  Dimension name;
  std::int64_t size;
};

struct Matrix {
  Number rows, columns;
  std::optional<bool> down_columns;
  DataType type;
  Number leading, stride;
};

void check_matrix(Found& found, const Matrix& matrix, bool batched) {
  std::int64_t odd_size = 0;
  if (matrix.down_columns) {
    const Number& along = *matrix.down_columns ? matrix.rows : matrix.columns;
    if (check(found, Cause::unaligned_dimension, along.name, along.size, matrix.type)) odd_size = along.size;
  }
  // A stride that is a multiple of a number already at fault is fixed with it.
  for (const Number& step : {matrix.leading, batched ? matrix.stride : Number{}}) {
    if (odd_size > 0 && step.size % odd_size == 0) continue;
    if (check(found, Cause::unaligned_leading_dimension, step.name, step.size, matrix.type))
      odd_size = step.size;
  }
}

void check_gemm(Found& found, const GemmShape& s, const Operands<DataType>& types, Verdict seen) {
  if (s.order.a == MatrixOrder::tiled) return;
  const Number m{Dimension::m, s.m};
  const Number n{Dimension::n, s.n};
  const Number k{Dimension::k, s.k};
  const auto& ld = s.leading_dimension;
  const auto& stride = s.batch_stride;
  const auto known = [&](DataType type) { return type == DataType::unknown ? types.a : type; };
  const auto down = runs_down_columns;
  const std::array matrices = std::to_array<Matrix>({
      {m, k, down(s.trans_a, s.order.a), types.a, {Dimension::lda, ld.a}, {Dimension::stride_a, stride.a}},
      {k,
       n,
       down(s.trans_b, s.order.b),
       known(types.b),
       {Dimension::ldb, ld.b},
       {Dimension::stride_b, stride.b}},
      {m,
       n,
       down(Transpose::none, s.order.d),
       known(types.d),
       {Dimension::ldc, ld.d != 0 ? ld.d : ld.c},
       {Dimension::stride_c, stride.d != 0 ? stride.d : stride.c}},
  });
  for (const Matrix& matrix : matrices) check_matrix(found, matrix, s.batch > 1);

  if ((seen != Verdict::degraded && seen != Verdict::missed) ||
      (matrices[0].down_columns && matrices[1].down_columns))
    return;
  check(found, Cause::unaligned_dimension, Dimension::k, s.k, types.a);
  if (found.empty() && seen == Verdict::degraded)
    check(found, Cause::unaligned_dimension, Dimension::n, s.n, types.a);
}

void check_conv(Found& found, const ConvShape& s, DataType type, Verdict seen) {
  if (s.groups <= 0) return;
  // Fewer input channels than this are a cause of their own, and an image's three cannot be padded away.
  if (s.c / s.groups > kFewChannels)
    check(found, Cause::unaligned_dimension, Dimension::c, s.c / s.groups, type);
  check(found, Cause::unaligned_dimension, Dimension::k, s.k / s.groups, type);
  // cuDNN runs a 1x1 convolution in NCHW as a GEMM along the positions.
  const auto ones = [&](const auto& list) { return std::ranges::count(list, 1) >= s.dimensions; };
  if (!found.empty() || seen != Verdict::degraded || s.layout == TensorLayout::nhwc || !ones(s.filter))
    return;
  std::uint64_t positions = 1;
  for (const std::int64_t extent : s.input) positions *= std::max<std::int64_t>(extent, 1);
  check(found, Cause::unaligned_dimension, Dimension::positions, static_cast<std::int64_t>(positions), type);
}

void check_pointers(Found& found, const Operands<std::uint8_t>& alignment) {
  // C and D are usually one matrix; either way they are the output.
  const auto output = alignment.d != 0 && alignment.d < kFullAlignment ? alignment.d : alignment.c;
  for (const auto& [name, bytes] :
       {Number{Dimension::A, alignment.a}, {Dimension::B, alignment.b}, {Dimension::C, output}}) {
    if (bytes > 0 && bytes < kFullAlignment) {
      found.push_back({Cause::misaligned_pointer, name, bytes, static_cast<int>(bytes)});
    }
  }
}

}  // namespace

std::vector<Misalignment> misalignments(const Op& op, DataType input, Verdict seen) {
  Found found;
  const Operands<DataType> types{input, op.dtype.b, op.dtype.c, op.dtype.d};
  if (const auto* gemm = std::get_if<GemmShape>(&op.shape)) check_gemm(found, *gemm, types, seen);
  if (const auto* conv = std::get_if<ConvShape>(&op.shape)) check_conv(found, *conv, input, seen);
  if (const auto* attention = std::get_if<AttentionShape>(&op.shape)) {
    check(found, Cause::unaligned_dimension, Dimension::head_dim, attention->head_dim, input);
  }
  if (const auto* rnn = std::get_if<RnnShape>(&op.shape)) {
    check(found, Cause::unaligned_dimension, Dimension::hidden_size, rnn->hidden_size, input);
  }
  check_pointers(found, op.pointer_alignment);
  return found;
}

std::optional<bool> has_int8_layout(const GemmShape& shape) {
  const auto a = runs_down_columns(shape.trans_a, shape.order.a);
  const auto b = runs_down_columns(shape.trans_b, shape.order.b);
  if (!a || !b) return std::nullopt;
  return !*a && *b;
}

}  // namespace tcwatch
