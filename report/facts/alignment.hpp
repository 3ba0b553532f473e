// Which of an operation's numbers break the 16-byte rule. The judge asks whether, and the findings which.
#pragma once

#include <string_view>
#include <vector>

#include "report/model/op.hpp"

namespace tcwatch {

// Up to this many input channels in a group, a convolution has too few to fill a Tensor Core.
inline constexpr std::int64_t kFewChannels = 4;

// In a convolution `c` and `k` count channels. A, B and C are the operands' addresses.
TCWATCH_ENUM(Dimension, m, n, k, c, positions, head_dim, hidden_size, lda, ldb, ldc, stride_a, stride_b,
             stride_c, A, B, C)

struct Misalignment {
  Cause cause;
  Dimension name;
  std::int64_t value;  // in elements; for a pointer, its alignment in bytes
  int bytes;           // the alignment that this number allows

  bool operator==(const Misalignment&) const = default;
};

// Where the transposes are not known, only m is certain to matter. After a miss k is named too, as it matters
// in three layouts of four. A slow kernel shows that something is misaligned, so n is named if nothing else
// is.
std::vector<Misalignment> misalignments(const Op& op, DataType input, Verdict seen);

// The operands are stored the way that INT8 kernels need: both contiguous along k. Empty if not known.
std::optional<bool> has_int8_layout(const GemmShape& shape);

}  // namespace tcwatch
