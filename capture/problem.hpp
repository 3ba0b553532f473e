// The matrix problems that tcwatch knows, as plain values shared by the recording side and the report.
// A size of 0 means "not known".
#pragma once

#include <array>
#include <cstdint>

#include "base/named_enum.hpp"

namespace tcwatch {

// The values of TCWATCH_TRACE. Each records less than the one before.
TCWATCH_ENUM(Trace, full, sampled, kernels, calls, off)

TCWATCH_ENUM(OpKind, gemm, conv, attention, rnn, kernel)
TCWATCH_ENUM(DataType, unknown, fp64, fp32, fp16, bf16, fp8_e4m3, fp8_e5m2, fp6_e2m3, fp6_e3m2, fp4_e2m1,
             int32, int8, uint8, int4, int1, complex_int8, complex32, complex64, complex128)
TCWATCH_ENUM(Transpose, unknown, none, transpose, conjugate)
// `tiled` is cuBLASLt's COL32 family.
TCWATCH_ENUM(MatrixOrder, column_major, row_major, tiled)
TCWATCH_ENUM(TensorLayout, unknown, nchw, nhwc, vectorized, strided)
// `backward` is used where the gradients are computed together, or cannot be told apart.
TCWATCH_ENUM(Pass, forward, backward_data, backward_filter, backward)
TCWATCH_ENUM(RnnCell, relu, tanh, lstm, gru)

// One value for each operand of D = A B + C. For a convolution in any pass, A is the input (or its gradient),
// B the filter, and C and D the output; for attention they are Q, K, V and the output.
template <class Value>
struct Operands {
  Value a{}, b{}, c{}, d{};
  bool operator==(const Operands&) const = default;
};

// In cuBLAS's terms: op(A) is m x k, op(B) is k x n. A GEMV has n = 1.
struct GemmShape {
  std::int64_t m = 0, n = 0, k = 0;
  std::int64_t batch = 1;
  Transpose trans_a{}, trans_b{};
  Operands<MatrixOrder> order;
  Operands<std::int64_t> leading_dimension;  // in elements
  Operands<std::int64_t> batch_stride;       // in elements
  // A grouped call has several problem sizes. The fields above then describe the one with most FLOPs.
  std::int64_t groups = 0;
  double multiply_adds_of_all_groups = 0;
  bool operator==(const GemmShape&) const = default;
};

// n images, c input channels and k output channels in total. The lists are spatial, outermost first.
struct ConvShape {
  using Extents = std::array<std::int64_t, 3>;
  std::int64_t n = 0, c = 0, k = 0;
  std::int64_t groups = 1;
  Pass pass{};
  TensorLayout layout{};
  std::uint8_t dimensions = 0;
  Extents input{}, filter{}, stride{}, padding{}, dilation{};
  bool operator==(const ConvShape&) const = default;
};

struct AttentionShape {
  std::int64_t batch = 0, heads = 0, seq_q = 0, seq_kv = 0, head_dim = 0;
  Pass pass{};
  bool causal = false;         // false where not known. Ids leave it out
  std::int64_t value_dim = 0;  // where the values have another head size. Likewise
  bool operator==(const AttentionShape&) const = default;
};

struct RnnShape {
  std::int64_t batch = 0, seq_len = 0, input_size = 0, hidden_size = 0, layers = 0, directions = 0;
  RnnCell cell{};
  Pass pass{};
  bool operator==(const RnnShape&) const = default;
};

// Pointer alignments are capped here: more never matters, and would make an operation depend on its address.
inline constexpr std::uint8_t kFullAlignment = 16;

struct LaunchConfig {
  std::array<std::uint32_t, 3> grid{}, block{};
  std::uint32_t registers_per_thread = 0;
  std::uint32_t shared_bytes = 0;  // static and dynamic
  bool operator==(const LaunchConfig&) const = default;
};

}  // namespace tcwatch
