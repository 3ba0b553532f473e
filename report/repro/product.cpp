// cuBLAS's column-major D = op(A) op(B) is PyTorch's row-major out = left @ right, with left from B and right
// from A.
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/causes/advice/padding.hpp"
#include "report/model/describe.hpp"
#include "report/repro/rebuild.hpp"
#include "report/repro/tensor.hpp"

namespace tcwatch::repro {
namespace {

// In PyTorch's terms.
struct Matrix {
  std::int64_t batch, rows, columns;
  DataType type;
  bool row_major = true;
  std::int64_t leading_dimension = 0;        // 0 where it is tight
  std::optional<std::int64_t> batch_stride;  // empty where it is tight
  int alignment = 0;
  bool conjugate = false;

  std::string code() const {
    check_sizes({batch, rows, columns});
    const std::int64_t step = std::max(leading_dimension, row_major ? columns : rows);
    const std::int64_t lines = row_major ? rows : columns;
    check_sizes({step, lines});
    Tensor tensor{{rows, columns}, type, row_major ? Sizes{step, 1} : Sizes{1, step}, alignment};
    if (batch > 1) {
      tensor.sizes.insert(tensor.sizes.begin(), batch);
      tensor.strides.insert(tensor.strides.begin(), batch_stride.value_or(step * lines));
    }
    return tensor.code() + (conjugate ? ".conj()" : "");
  }
};

struct Product {
  Matrix left, right, out;
};

DataType output_type(const timing::Problem& problem) {
  if (problem.output != DataType::unknown) return problem.output;
  if (problem.input == DataType::int8) return DataType::int32;
  return element_bytes(problem.input) == 1 ? DataType::bf16 : problem.input;
}

Product contiguous_product(const timing::Problem& problem) {
  const auto& s = std::get<GemmShape>(problem.shape);
  return {{s.batch, s.n, s.k, problem.input},
          {s.batch, s.k, s.m, problem.input},
          {s.batch, s.n, s.m, output_type(problem)}};
}

Product recorded_product(const Op& op, const Route& route) {
  const auto& s = std::get<GemmShape>(route.problem.shape);
  Product p = contiguous_product(route.problem);
  if (op.dtype.b != DataType::unknown) p.left.type = op.dtype.b;
  const auto& ld = s.leading_dimension;
  const auto& stride = s.batch_stride;
  const auto& pointer = route.pointer_alignment;
  const std::int64_t out_stride = stride.d != 0 ? stride.d : stride.c;
  const auto place = [&](Matrix& matrix, Transpose transpose, MatrixOrder order, std::int64_t leading,
                         std::int64_t batch_stride, int alignment) {
    matrix.row_major = (transpose == Transpose::none) == (order == MatrixOrder::column_major);
    matrix.conjugate = transpose == Transpose::conjugate && name_of(matrix.type).starts_with("complex");
    matrix.leading_dimension = leading;
    if (out_stride != 0) matrix.batch_stride = batch_stride;  // a batch of pointers has none
    matrix.alignment = alignment;
  };
  // Where it was not recorded, the layout in which the number at fault matters.
  const auto known = [&](Transpose transpose, Dimension number) {
    if (transpose != Transpose::unknown) return transpose;
    return is_at_fault(route, number) ? Transpose::transpose : Transpose::none;
  };
  place(p.right, known(s.trans_a, Dimension::k), s.order.a, ld.a, stride.a, pointer.a);
  place(p.left, known(s.trans_b, Dimension::n), s.order.b, ld.b, stride.b, pointer.b);
  place(p.out, Transpose::none, s.order.d, ld.d != 0 ? ld.d : ld.c, out_stride,
        pointer.d != 0 ? pointer.d : pointer.c);
  // A trace has no addresses, and only its kernel shows that one was misaligned.
  if (pointer.a == 0 && route.misaligned.empty()) p.right.alignment = route.problem.alignment;
  return p;
}

// Tensor Cores take 8-bit operands only where both are contiguous along k.
void lay_along_k(Product& p) {
  if (!p.left.row_major) p.left = {p.left.batch, p.left.rows, p.left.columns, p.left.type};
  if (p.right.row_major) p.right = {p.right.batch, p.right.rows, p.right.columns, p.right.type, false};
}

// An operand that the fix leaves alone stays where it was. Any other is a new tensor, laid out the same way.
Product fixed_product(const Product& old, const Route& before, const Route& after) {
  Product p = contiguous_product(after.problem);
  if (after.problem.input == before.problem.input) p.left.type = old.left.type;
  if (p.out.batch != old.out.batch) return p;
  const auto place = [&](Matrix& matrix, const Matrix& was, char operand, int alignment) {
    const auto is_fixed = [&](const std::string& name) {
      const Dimension number = *parse_enum<Dimension>(name);
      return is_at_fault(before, number) && !is_at_fault(after, number);
    };
    const bool restrided = is_fixed(formatted("ld{}", operand)) || is_fixed(formatted("stride_{}", operand));
    if (restrided || matrix.rows != was.rows || matrix.columns != was.columns || matrix.type != was.type) {
      matrix.row_major = was.row_major;
      matrix.conjugate = was.conjugate;
      if (was.batch_stride == 0) matrix.batch_stride = 0;
      if (restrided)
        matrix.leading_dimension = causes::rounded_up(was.row_major ? matrix.columns : matrix.rows, 8);
      return;
    }
    matrix = was;
    if (alignment == kFullAlignment) matrix.alignment = alignment;
  };
  const auto& pointer = after.pointer_alignment;
  place(p.right, old.right, 'a', pointer.a != 0 ? pointer.a : after.problem.alignment);
  place(p.left, old.left, 'b', pointer.b);
  place(p.out, old.out, 'c', pointer.d);
  if (element_bytes(p.left.type) == 1 && after.problem.units != timing::Units::cuda_cores) lay_along_k(p);
  return p;
}

void check_callable(const Product& p) {
  const DataType input = p.left.type;
  const bool widens = is_half_precision(input) && p.out.type == DataType::fp32;
  if (element_bytes(input) != 1) {
    if (p.right.type == input && (p.out.type == input || widens)) return;
    throw Error("PyTorch has no product of {} and {} into {}", name_of(input), name_of(p.right.type),
                name_of(p.out.type));
  }
  const auto multiples_of = [&](int step) { return p.right.rows % step == 0 && p.right.columns % step == 0; };
  if (p.out.batch > 1) throw Error("PyTorch has no batched 8-bit product");
  if (input == DataType::int8) {
    if (!multiples_of(8) || p.left.rows <= 16 || p.out.type != DataType::int32 || !p.out.row_major)
      throw Error("PyTorch's INT8 product needs over 16 rows, other sizes in multiples of 8, and INT32 out");
  } else if (!multiples_of(16) || !p.left.row_major || p.right.row_major) {
    throw Error("PyTorch's FP8 product needs sizes in multiples of 16, and the layout TN");
  }
}

bool adds_bias(const Op& op, const Product& p) {
  return contains(op.epilogue, "BIAS") && p.out.batch == 1 && p.out.type == p.left.type;
}

Call call_of(const Op& op, const Product& p, const Side& side) {
  Call call{"product", {p.left.code(), p.right.code(), p.out.code()}};
  check_callable(p);
  if (is_single_precision(p.left.type)) call.arguments.emplace_back(side.tf32 ? "tf32=True" : "tf32=False");
  if (adds_bias(op, p)) call.arguments.emplace_back("bias=True");
  if (op.compute_type.sums_in_fp16()) call.arguments.emplace_back("fp16_sums=True");
  return call;
}

}  // namespace

Twins rebuild_product(const Op& op, const Side& before, const Side& after) {
  const auto& s = std::get<GemmShape>(before.route.problem.shape);
  if (s.groups > 1) throw Error("only the largest product of a grouped call was recorded");
  if (std::max({s.order.a, s.order.b, s.order.d}) == MatrixOrder::tiled)
    throw Error("PyTorch has no tiled layouts");
  const Product old = recorded_product(op, before.route);
  const bool plain = op.epilogue.empty() || op.epilogue.ends_with("EPILOGUE_DEFAULT") ||
                     (op.epilogue.ends_with("EPILOGUE_BIAS") && adds_bias(op, old));
  return {call_of(op, old, before), call_of(op, fixed_product(old, before.route, after.route), after),
          describe(op, Framework::pytorch),
          s.trans_a == Transpose::unknown ? "Its strides were not recorded."
          : plain                         ? ""
                                          : "Its epilogue is not rebuilt whole."};
}

}  // namespace tcwatch::repro
