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

// What must be done around scaled_dot_product_attention for a fast kernel to run.
struct FusedCall {
  std::int64_t head = 0;   // the size by which its calls are known; 0 for all
  std::string_view first;  // the back end to prefer: "CUDNN_ATTENTION"
  std::optional<DataType> cast;
  bool repeats_heads = false;
};

Fix fuse_attention(const Situation& s, std::string text, const FusedCall& call);

// For any framework but PyTorch.
Fix use_fused_kernel(const Situation& s);

}  // namespace tcwatch::causes
