#include "report/facts/attention.hpp"

#include <algorithm>
#include <set>

namespace tcwatch {
namespace {

constexpr std::int64_t kLargestHead = 256;

const GemmShape* batch_of(const Op& op) {
  const auto* shape = std::get_if<GemmShape>(&op.shape);
  return shape != nullptr && shape->batch > 1 && shape->groups <= 1 && shape->m > 0 && shape->k > 0 ? shape
                                                                                                    : nullptr;
}

// Both gradients of a product have its three sizes, in another order.
std::array<std::int64_t, 4> sorted_sizes(const GemmShape& s) {
  std::array sizes{s.batch, s.m, s.n, s.k};
  std::sort(sizes.begin() + 1, sizes.end());
  return sizes;
}

struct Candidates {
  std::vector<const Op*> scores, values;

  // Where the head is as long as the sequence, one product has the shape of both.
  bool are_a_pair() const {
    return !scores.empty() && !values.empty() && (scores.size() > 1 || scores != values);
  }
};

// By batch, queries and keys.
std::map<std::array<std::int64_t, 3>, Candidates> candidates_in(std::span<const Op> ops) {
  std::map<std::array<std::int64_t, 3>, Candidates> found;
  for (const Op& op : ops) {
    const GemmShape* s = batch_of(op);
    if (s == nullptr || op.phase == Phase::backward || !op.counts()) continue;
    if (s->k <= kLargestHead) found[{s->batch, s->n, s->m}].scores.push_back(&op);
    if (s->m <= kLargestHead) found[{s->batch, s->n, s->k}].values.push_back(&op);
  }
  return found;
}

// The shortest and the longest row of each softmax kernel.
std::set<std::pair<int, int>> softmax_rows_in(std::span<const Op> ops) {
  std::set<std::pair<int, int>> rows;
  for (const Op& op : ops) {
    if (!op.counts()) continue;
    for (const Kernel& kernel : op.kernels)
      rows.emplace(kernel.parsed.shortest_row, kernel.parsed.longest_row);
  }
  return rows;
}

bool has_fp32(const std::vector<const Op*>& products) {
  return std::ranges::any_of(products, [](const Op* op) { return op->dtype.a == DataType::fp32; });
}

}  // namespace

AttentionProducts::AttentionProducts(std::span<const Op> ops) {
  const auto softmax_rows = softmax_rows_in(ops);
  for (const auto& [sizes, candidates] : candidates_in(ops)) {
    if (!candidates.are_a_pair()) continue;
    const auto [batch, queries, keys] = sizes;
    const bool softmax = std::ranges::any_of(
        softmax_rows, [length = keys](auto rows) { return rows.first <= length && length <= rows.second; });
    const bool fp32 = has_fp32(candidates.scores) && has_fp32(candidates.values);
    for (const auto& [products, head] :
         {std::pair(&candidates.scores, &GemmShape::k), {&candidates.values, &GemmShape::m}}) {
      for (const Op* op : *products) {
        const GemmShape& s = *batch_of(*op);
        add(s, {{batch, 1, queries, keys, s.*head}, fp32 && s.*head != keys, softmax});
      }
    }
  }
}

// The head and the keys can change places, and then the softmax tells which is which.
void AttentionProducts::add(const GemmShape& shape, const Product& product) {
  const auto likelihood = [](const Product& p) { return std::pair(p.around_softmax, p.shape.seq_kv); };
  Product& known = by_sizes_.try_emplace(sorted_sizes(shape), product).first->second;
  if (likelihood(product) > likelihood(known)) known = product;
}

const AttentionProducts::Product* AttentionProducts::find(const Op& op) const {
  const GemmShape* shape = batch_of(op);
  const auto found = shape == nullptr ? by_sizes_.end() : by_sizes_.find(sorted_sizes(*shape));
  return found == by_sizes_.end() ? nullptr : &found->second;
}

}  // namespace tcwatch
