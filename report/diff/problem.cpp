#include "report/diff/problem.hpp"

#include <algorithm>

namespace tcwatch::diff {
namespace {

constexpr std::int64_t kLargestPaddedSize = std::int64_t{1} << 40;

// A row-major caller swaps m and n, and computes the same product.
Problem in_order(Problem problem) {
  auto& sizes = problem.paddable;
  if (problem.kind == OpKind::gemm && sizes[0] > sizes[1]) std::swap(sizes[0], sizes[1]);
  return problem;
}

Problem sizes_of(std::monostate /*no shape*/) {
  return {};
}

Problem sizes_of(const GemmShape& s) {
  const auto grouped_work = static_cast<std::int64_t>(std::clamp(s.multiply_adds_of_all_groups, 0.0, 1e18));
  return {OpKind::gemm, {s.m, s.n, s.k}, {s.batch, s.groups, grouped_work}};
}

Problem sizes_of(const ConvShape& s) {
  Problem problem{OpKind::conv, {s.c, s.k}, {s.n, s.groups, static_cast<int>(s.pass)}};
  for (std::size_t i = 0; i < std::min<std::size_t>(s.dimensions, s.input.size()); ++i) {
    // cuDNN takes a 1-D convolution as a 2-D one with a single row.
    if (s.input[i] == 1 && s.filter[i] == 1) continue;
    const std::int64_t dilation = std::max<std::int64_t>(s.dilation[i], 1);
    problem.fixed.insert(problem.fixed.end(), {s.input[i], s.filter[i], s.stride[i], s.padding[i], dilation});
  }
  return problem;
}

Problem sizes_of(const AttentionShape& s) {
  return {OpKind::attention, {s.seq_q, s.seq_kv, s.head_dim}, {s.batch, s.heads, static_cast<int>(s.pass)}};
}

Problem sizes_of(const RnnShape& s) {
  return {OpKind::rnn,
          {s.input_size, s.hidden_size},
          {s.batch, s.seq_len, s.layers, s.directions, static_cast<int>(s.cell), static_cast<int>(s.pass)}};
}

// An aligned size needs no padding, and a size that doubles is a larger batch, unless it counts channels.
bool is_padding(std::int64_t size, std::int64_t padded, std::int64_t multiple, OpKind kind) {
  const std::int64_t added = padded - size;
  if (size % 16 == 0) return false;
  if (size % 8 == 0) return added * 32 <= size;
  return added * 8 <= size || (multiple <= 16 && (added < size || (kind == OpKind::conv && padded <= 8)));
}

// The size itself comes first.
std::vector<std::int64_t> padded_sizes(std::int64_t size, OpKind kind) {
  std::vector<std::int64_t> sizes{size};
  if (size <= 0 || size > kLargestPaddedSize) return sizes;
  for (std::int64_t multiple = 2; multiple <= 256; multiple *= 2) {
    const std::int64_t padded = (size + multiple - 1) / multiple * multiple;
    if (padded != sizes.back() && is_padding(size, padded, multiple, kind)) sizes.push_back(padded);
  }
  return sizes;
}

}  // namespace

std::optional<Problem> problem_of(const Op& op) {
  if (op.pooled || !op.flops_per_call()) return std::nullopt;
  return in_order(std::visit([](const auto& shape) { return sizes_of(shape); }, op.shape));
}

std::vector<Problem> padded_forms(const Problem& problem) {
  std::vector<Problem> forms{problem};
  for (std::size_t i = 0; i < problem.paddable.size(); ++i) {
    const auto sizes = padded_sizes(problem.paddable[i], problem.kind);
    const std::size_t so_far = forms.size();
    for (std::size_t variant = 1; variant < sizes.size(); ++variant) {
      for (std::size_t form = 0; form < so_far; ++form) {
        forms.push_back(forms[form]);
        forms.back().paddable[i] = sizes[variant];
      }
    }
  }
  forms.erase(forms.begin());
  for (Problem& form : forms) form = in_order(std::move(form));
  return forms;
}

}  // namespace tcwatch::diff
