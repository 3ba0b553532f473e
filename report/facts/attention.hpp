// Finds attention that is written as separate matrix products.
#pragma once

#include <array>
#include <map>
#include <span>

#include "report/model/op.hpp"

namespace tcwatch {

inline double scores_of(const AttentionShape& s) {
  return static_cast<double>(s.batch) * static_cast<double>(s.seq_q) * static_cast<double>(s.seq_kv);
}

class AttentionProducts {
 public:
  struct Product {
    AttentionShape shape;  // the heads are counted in the batch
    bool in_fp32 = false;  // both forward products
    bool around_softmax = false;
  };

  explicit AttentionProducts(std::span<const Op> ops);

  // The attention whose scores, values or gradients this GEMM computes. Null unless both of the forward
  // products, Q K^T and P V, ran.
  const Product* find(const Op& op) const;

 private:
  void add(const GemmShape& shape, const Product& product);

  std::map<std::array<std::int64_t, 4>, Product> by_sizes_;
};

}  // namespace tcwatch
