// The cuBLAS call that PyTorch makes for a product of tensors.
#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "report/import/operators/matrix_operators.hpp"

namespace tcwatch {
namespace {

// The last two dimensions of a tensor.
struct Matrix {
  std::int64_t batch = 1, rows = 1, columns = 1;
  std::int64_t batch_stride = 0, row_stride = 0, column_stride = 0;
  bool has_strides = false;

  Matrix transposed() const {
    return {batch, columns, rows, batch_stride, column_stride, row_stride, has_strides};
  }
  bool is_row_major() const {
    return (column_stride == 1 || columns == 1) && (row_stride >= columns || rows == 1);
  }
  bool is_column_major() const { return !is_row_major() && transposed().is_row_major(); }
};

// A vector is one row.
Matrix matrix_of(const Argument& tensor) {
  const auto from_end = [](const Integers& list, std::size_t back, std::int64_t otherwise) {
    return back <= list.size() ? list[list.size() - back] : otherwise;
  };
  const Integers& sizes = tensor.sizes;
  const auto batch_end = sizes.end() - std::min<std::ptrdiff_t>(2, std::ssize(sizes));
  return {std::accumulate(sizes.begin(), batch_end, std::int64_t{1}, std::multiplies()),
          from_end(sizes, 2, 1),
          from_end(sizes, 1, 1),
          from_end(tensor.strides, 3, 0),
          from_end(tensor.strides, 2, 0),
          from_end(tensor.strides, 1, 0),
          !tensor.strides.empty() && sizes.size() <= 3};
}

struct Storage {
  Transpose transpose = Transpose::unknown;
  std::int64_t leading_dimension = 0;
  std::int64_t batch_stride = 0;
};

// cuBLAS sees a row-major matrix as its transpose, which is what the swapped product needs.
Storage storage_of(const Matrix& matrix, std::int64_t batch) {
  if (!matrix.has_strides) return {};
  const std::int64_t batch_stride = batch > 1 ? matrix.batch_stride : 0;
  if (matrix.is_row_major())
    return {Transpose::none, matrix.rows > 1 ? matrix.row_stride : matrix.columns, batch_stride};
  if (matrix.is_column_major()) return {Transpose::transpose, matrix.column_stride, batch_stride};
  // PyTorch makes a contiguous copy of anything else.
  return {Transpose::none, matrix.columns, batch > 1 ? matrix.rows * matrix.columns : 0};
}

// An `out=` tensor is recorded last, and an in-place operator writes to its addend.
const Argument* given_result(const GemmSignature& signature, const ArgumentList& arguments, const Op& op) {
  if (op.api.ends_with('_')) return &arguments[signature.addend];
  const Argument& last = arguments[arguments.last()];
  const bool is_output = arguments.last() > std::max(signature.right, signature.offsets) &&
                         !signature.right_is_weight && !last.sizes.empty();
  return is_output ? &last : nullptr;
}

DataType result_type(const GemmSignature& signature, const ArgumentList& arguments, const Argument* given) {
  const DataType input = arguments[signature.left].type;
  if (given != nullptr) return given->type;
  if (const DataType named = named_type(arguments[signature.result_type]); named != DataType::unknown)
    return named;
  if (signature.addend != kAbsent) return arguments[signature.addend].type;
  if (input == DataType::int8) return DataType::int32;
  return element_bytes(input) > 1 ? input : DataType::unknown;
}

GemmShape shape_of(const Matrix& left, const Matrix& right, const Matrix& result) {
  const Storage a = storage_of(right, result.batch);
  const Storage b = storage_of(left, result.batch);
  const Storage d = storage_of(result, result.batch);
  return {.m = right.columns,
          .n = left.rows,
          .k = left.columns,
          .batch = result.batch,
          .trans_a = a.transpose,
          .trans_b = b.transpose,
          .leading_dimension = {a.leading_dimension, b.leading_dimension, d.leading_dimension,
                                d.leading_dimension},
          .batch_stride = {a.batch_stride, b.batch_stride, d.batch_stride, d.batch_stride}};
}

// PyTorch counts pairs of 4-bit values.
void unpack_pairs(GemmShape& shape) {
  for (auto* count : {&shape.k, &shape.leading_dimension.a, &shape.leading_dimension.b}) *count *= 2;
}

// The offsets are data, which is not recorded. They cut one dimension into groups, so all groups together do
// the work of one product with that dimension whole. The operand without it has a matrix for each group.
GemmShape ragged_shape(const Matrix& left, const Matrix& right, std::int64_t groups) {
  Operands<std::int64_t> strides;
  if (right.batch > 1) strides.a = right.rows * right.columns;
  if (left.batch > 1) strides.b = left.rows * left.columns;
  if (strides == Operands<std::int64_t>{}) strides.d = left.rows * right.columns;
  return {.m = right.columns,
          .n = left.rows,
          .k = left.columns,
          .batch_stride = strides,
          .groups = groups,
          .multiply_adds_of_all_groups = static_cast<double>(right.columns) * static_cast<double>(left.rows) *
                                         static_cast<double>(left.columns)};
}

Matrix result_of(const Matrix& left, const Matrix& right, const Argument* given) {
  Matrix result{std::max(left.batch, right.batch),
                left.rows,
                right.columns,
                left.rows * right.columns,
                right.columns,
                1,
                left.has_strides && right.has_strides};
  if (given != nullptr) {
    const Matrix stored = matrix_of(*given);
    if (stored.batch == result.batch && stored.rows == result.rows && stored.columns == result.columns)
      result = stored;
  }
  return result;
}

}  // namespace

void describe(const GemmSignature& signature, const ArgumentList& arguments, Pass /*pass*/, Op& op) {
  const Argument& first = arguments[signature.left];
  const Argument& second = arguments[signature.right];
  const Argument* given = given_result(signature, arguments, op);
  const DataType output = result_type(signature, arguments, given);
  op.kind = OpKind::gemm;
  op.dtype = {second.type, first.type, output, output};
  auto& shape = op.shape.emplace<GemmShape>();
  if (first.sizes.empty() || second.sizes.empty()) return;

  const bool times_vector = second.sizes.size() == 1;
  Matrix left = matrix_of(first);
  Matrix right = matrix_of(second);
  if (const Integers& offsets = arguments[signature.offsets].sizes; !offsets.empty()) {
    if (left.columns != right.rows ||
        static_cast<double>(left.rows) * static_cast<double>(right.columns) > 1e18)
      return;
    if (first.type == DataType::fp4_e2m1) left.columns *= 2;
    shape = ragged_shape(left, right, offsets.front());
    return;
  }
  if (signature.right_is_weight || times_vector) right = right.transposed();
  if (second.sizes.size() <= 2 && first.sizes.size() > 2) {
    // A batch times one matrix is one tall product.
    left.has_strides =
        left.has_strides && left.is_row_major() && left.batch_stride / left.rows == left.row_stride;
    left.rows *= std::exchange(left.batch, 1);
  }
  if (left.columns != right.rows || (left.batch != right.batch && left.batch != 1 && right.batch != 1) ||
      static_cast<double>(left.rows) * static_cast<double>(right.columns) > 1e18) {
    return;
  }

  const Matrix result = result_of(left, right, times_vector ? nullptr : given);
  // For a row-major result PyTorch swaps the operands; for a column-major one, or a vector, it does not.
  if (times_vector || (result.has_strides && result.is_column_major())) {
    shape = shape_of(right.transposed(), left.transposed(), result.transposed());
    std::swap(op.dtype.a, op.dtype.b);
  } else {
    shape = shape_of(left, right, result);
  }
  if (first.type == DataType::fp4_e2m1) unpack_pairs(shape);
}

}  // namespace tcwatch
