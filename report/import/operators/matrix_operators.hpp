// PyTorch's matrix operators, and the problem that a call of each poses. Traces and captures share this.
#pragma once

#include <string_view>
#include <variant>

#include "report/import/operators/arguments.hpp"
#include "report/model/op.hpp"

namespace tcwatch {

// A signature gives the positions of an operator's arguments.
inline constexpr int kAbsent = -1;

struct GemmSignature {
  int left = kAbsent, right = kAbsent;
  int addend = kAbsent;
  int result_type = kAbsent;
  int offsets = kAbsent;         // where each group ends, in a grouped product
  bool right_is_weight = false;  // given as [N, K]
};

struct ConvSignature {
  int input = kAbsent, weight = kAbsent;
  int stride = kAbsent, padding = kAbsent, dilation = kAbsent, output_padding = kAbsent;
  // An operator with an output padding and no such flag is always transposed.
  int transposed = kAbsent;
  int groups = kAbsent;  // needed only where it may be transposed
  int gradient = kAbsent, wanted_gradients = kAbsent;
  int allow_tf32 = kAbsent;
};

struct AttentionSignature {
  int query = kAbsent;  // the key and the value follow it
  int causal = kAbsent;
  bool heads_before_sequence = true;
  int offsets = kAbsent;  // where each packed sequence starts
  int bias = kAbsent;  // which is how a mask arrives. A dry run gives the value 0 for one that is all zeros
};

struct RnnSignature {
  int input = kAbsent, hidden = kAbsent, mode = kAbsent;
};

struct MatrixOperator {
  std::string_view name;
  std::variant<GemmSignature, ConvSignature, AttentionSignature, RnnSignature> signature;
  Pass pass = Pass::forward;
};

// Null for any other operator.
const MatrixOperator* find_matrix_operator(std::string_view name);

// The operator to which scaled_dot_product_attention falls back. It launches nothing itself.
inline constexpr std::string_view kMathAttention = "aten::_scaled_dot_product_attention_math";
std::optional<AttentionCall> math_attention_call(const ArgumentList& arguments);

void describe(const MatrixOperator& called, const ArgumentList& arguments, Pass pass, Op& op);

// Each sets the kind, the shape and the types. A size that the arguments do not give stays 0.
void describe(const GemmSignature& signature, const ArgumentList& arguments, Pass pass, Op& op);
void describe(const ConvSignature& signature, const ArgumentList& arguments, Pass pass, Op& op);
void describe(const AttentionSignature& signature, const ArgumentList& arguments, Pass pass, Op& op);
void describe(const RnnSignature& signature, const ArgumentList& arguments, Pass pass, Op& op);

}  // namespace tcwatch
