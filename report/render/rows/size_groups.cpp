#include "report/render/rows/size_groups.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "base/format.hpp"
#include "base/text.hpp"

namespace tcwatch {
namespace {

// Without layers, a few sizes may as well be a few layers' widths.
constexpr std::size_t kFewestSizesOfLayer = 3, kFewestSizesOfLine = 8;

// For each way in which the data may set a shape's sizes, what is then fixed.
using FixedSizes = std::vector<std::string>;

FixedSizes fixed_sizes(std::monostate /*no shape*/, const Op& /*op*/) {
  return {};
}

// The tokens are n in a layer's product and k in its weight's gradient. In attention they are two of the
// three.
FixedSizes fixed_sizes(const GemmShape& s, const Op& op) {
  if (s.m == 0) return {};
  const std::string form = formatted("{}{} {}", name_of(s.trans_a), name_of(s.trans_b), s.groups);
  if (s.batch > 1)
    return {formatted("{} k{}", form, s.k), formatted("{} m{}", form, s.m), formatted("{} n{}", form, s.n)};
  FixedSizes ways{formatted("{} m{} k{}", form, s.m, s.k), formatted("{} m{} n{}", form, s.m, s.n)};
  if (!op.layers.empty()) ways.push_back(formatted("{} n{} k{}", form, s.n, s.k));
  return ways;
}

FixedSizes fixed_sizes(const ConvShape& s, const Op& /*op*/) {
  std::string sizes =
      formatted("{} {} {} {} {} {}", s.c, s.k, s.groups, s.dimensions, name_of(s.pass), name_of(s.layout));
  for (std::size_t i = 0; i < s.filter.size(); ++i)
    sizes += formatted(" {} {} {}", s.filter[i], s.stride[i], s.dilation[i]);
  return {sizes};
}

FixedSizes fixed_sizes(const AttentionShape& s, const Op& /*op*/) {
  return {formatted("{} {} {}", s.heads, s.head_dim, name_of(s.pass))};
}

FixedSizes fixed_sizes(const RnnShape& s, const Op& /*op*/) {
  return {formatted("{} {} {} {} {} {}", s.input_size, s.hidden_size, s.layers, s.directions, name_of(s.cell),
                    name_of(s.pass))};
}

std::vector<std::string> group_keys(const Op& op) {
  if (op.pooled || !op.judgement) return {};
  std::vector<std::string> layers = op.layers;
  std::ranges::sort(layers);
  std::string common =
      formatted("{} {} {} {} {} {} {} {} {} {} {}\n", name_of(op.kind), op.api, name_of(op.dtype.a),
                name_of(op.dtype.d), name_of(op.phase), name_of(op.verdict()),
                name_of(op.judgement->evidence), op.counts(), op.failure, op.device, join(layers, " "));
  for (const Cause cause : op.judgement->causes) common += formatted("{} ", name_of(cause));
  if (layers.empty() && !op.call_sites.empty())
    common += formatted("{}:{} ", op.call_sites.front().file, op.call_sites.front().line);

  FixedSizes keys = std::visit([&](const auto& shape) { return fixed_sizes(shape, op); }, op.shape);
  for (std::string& key : keys) key.insert(0, common);
  return keys;
}

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

// Runs of digits, and the text between them.
std::vector<std::string_view> runs_of(std::string_view text) {
  std::vector<std::string_view> runs;
  for (std::size_t start = 0, end = 1; start < text.size(); ++end) {
    if (end < text.size() && is_digit(text[end]) == is_digit(text[start])) continue;
    runs.push_back(text.substr(start, end - start));
    start = end;
  }
  return runs;
}

}  // namespace

std::vector<std::vector<const Op*>> groups_by_size(const std::vector<const Op*>& ops) {
  struct Candidate {
    std::size_t possible = 0, members = 0;
    std::optional<std::size_t> place;
  };
  std::unordered_map<std::string, Candidate> candidates;
  std::vector<std::vector<Candidate*>> choices(ops.size());
  for (std::size_t i = 0; i < ops.size(); ++i) {
    for (std::string& key : group_keys(*ops[i]))
      ++choices[i].emplace_back(&candidates[std::move(key)])->possible;
  }
  // Each joins the largest group that it can.
  Candidate none;
  std::vector<Candidate*> chosen(ops.size(), &none);
  for (std::size_t i = 0; i < ops.size(); ++i) {
    if (choices[i].empty()) continue;
    chosen[i] = *std::ranges::max_element(choices[i], {}, &Candidate::possible);
    ++chosen[i]->members;
  }

  std::vector<std::vector<const Op*>> groups;
  for (std::size_t i = 0; i < ops.size(); ++i) {
    Candidate& group = *chosen[i];
    const bool folds = group.members >= (ops[i]->layers.empty() ? kFewestSizesOfLine : kFewestSizesOfLayer);
    if (!folds || !group.place) {
      group.place = groups.size();
      groups.emplace_back();
    }
    groups[*group.place].push_back(ops[i]);
  }
  return groups;
}

std::string with_size_ranges(const std::vector<std::string>& texts) {
  const auto smaller = [](std::string_view a, std::string_view b) {
    return std::pair(a.size(), a) < std::pair(b.size(), b);
  };
  std::vector<std::string_view> low = runs_of(texts.front()), high = low;
  for (const std::string& text : texts) {
    const auto runs = runs_of(text);
    for (std::size_t i = 0; i < std::min(runs.size(), low.size()); ++i) {
      if (!is_digit(runs[i].front()) || !is_digit(low[i].front())) continue;
      low[i] = std::min(low[i], runs[i], smaller);
      high[i] = std::max(high[i], runs[i], smaller);
    }
  }
  std::string text;
  for (std::size_t i = 0; i < low.size(); ++i)
    text += low[i] == high[i] ? std::string(low[i]) : formatted("{}..{}", low[i], high[i]);
  return text;
}

}  // namespace tcwatch
