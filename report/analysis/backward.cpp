#include "report/analysis/backward.hpp"

#include <algorithm>
#include <map>
#include "report/analysis/forward_layers.hpp"
#include "report/facts/context.hpp"

namespace tcwatch {
namespace {

using Key = std::vector<std::int64_t>;

Key key_of(std::monostate /*no shape*/) {
  return {};
}

// Both gradients of a product have its three sizes, in another order.
Key key_of(const GemmShape& s) {
  Key key{s.m, s.n, s.k};
  std::ranges::sort(key);
  key.push_back(s.batch);
  return key;
}

Key key_of(const ConvShape& s) {
  Key key{s.n, s.c, s.k, s.groups};
  for (const auto& list : {s.input, s.filter, s.stride}) key.insert(key.end(), list.begin(), list.end());
  return key;
}

Key key_of(const AttentionShape& s) {
  return {s.batch, s.heads, s.seq_q, s.seq_kv, s.head_dim};
}

Key key_of(const RnnShape& s) {
  return {s.batch, s.seq_len, s.input_size, s.hidden_size, s.layers};
}

Key key_of(const Op& op) {
  Key key = std::visit([](const auto& shape) { return key_of(shape); }, op.shape);
  if (key.empty() || key.front() == 0) return {};
  key.insert(key.end(), {static_cast<std::int64_t>(op.kind), static_cast<std::int64_t>(op.dtype.a),
                         static_cast<std::int64_t>(op.device)});
  return key;
}

void inherit(Op& backward, const std::vector<const Op*>& forwards) {
  std::vector<CallSite> sites;
  for (const Op* forward : forwards) {
    for (CallSite site : forward->call_sites) {
      site.via_forward = true;
      if (std::ranges::find(sites, site) == sites.end()) sites.push_back(std::move(site));
    }
  }
  // A reader may have matched them exactly already.
  if (!sites.empty() && std::ranges::none_of(backward.call_sites, &CallSite::via_forward)) {
    backward.call_sites = std::move(sites);
  }
  if (std::ranges::all_of(forwards, [](const Op* op) { return op->math_attention.has_value(); })) {
    backward.math_attention = forwards.front()->math_attention;
  }
  for (const std::string& scope : forwards.front()->scopes) {
    const auto has_scope = [&](const Op* op) {
      return std::ranges::find(op->scopes, scope) != op->scopes.end();
    };
    if (std::ranges::all_of(forwards, has_scope) && !has_scope(&backward)) backward.scopes.push_back(scope);
  }
}

}  // namespace

void link_backward_to_forward(std::vector<Op>& ops) {
  std::map<Key, std::vector<const Op*>> forwards;
  for (const Op& op : ops) {
    if (op.phase == Phase::backward || op.pooled || !op.counts()) continue;
    if (Key key = key_of(op); !key.empty() && !is_backward(op)) forwards[std::move(key)].push_back(&op);
  }
  const bool has_layers = std::ranges::any_of(ops, [](const Op& op) { return !op.by_layer.empty(); });
  for (Op& op : ops) {
    if (op.phase == Phase::forward || (op.phase == Phase::unknown && !has_layers)) continue;
    const auto found = forwards.find(key_of(op));
    if (found == forwards.end()) continue;
    std::vector<const Op*> matches = with_same_operands(op, found->second);
    if (op.phase == Phase::backward) inherit(op, matches);
    // One that ran in both passes keeps its own lines, and is among the matches itself.
    if (op.phase == Phase::unknown)
      std::erase_if(matches, [&](const Op* other) { return other == &op || other->by_layer.empty(); });
    inherit_layers(op, matches);
  }
  inherit_layers_by_operator(ops);
}

}  // namespace tcwatch
