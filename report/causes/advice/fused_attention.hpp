// What the two causes of attention in separate kernels have in common.
#pragma once

#include "report/causes/rule.hpp"

namespace tcwatch::causes {

inline constexpr const char* kFusedAttentionRisk =
    "Fused kernels round differently, and their gradients may not be deterministic.";

// Adds a product's half of the softmax and of the scaling or masking beside it, which are two passes.
void add_softmax(Route& route, const Facts& f, double forward_passes = 2);

// A product's part of the fused kernel that takes its place. Empty without sizes.
std::optional<Route> fused(const Facts& f, DataType type);

// The type in which a fused kernel takes attention that is given in this one.
DataType fused_type(DataType given, const Facts& f);

// A call of scaled_dot_product_attention, and what must be done around it for a fused kernel to run.
struct FusedCall {
  std::optional<DataType> cast;
  bool repeats_heads = false;
  int missing_dimensions = 0;
  bool flattens_batch = false;
  bool pads_head = false;
  const AttentionCall* original = nullptr;
};

std::optional<Snippet> fused_attention_code(const Situation& s, const FusedCall& call);

// For any framework but PyTorch.
Fix use_fused_kernel(const Situation& s);

}  // namespace tcwatch::causes
