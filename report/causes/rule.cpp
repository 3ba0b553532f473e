#include "report/causes/rule.hpp"

#include <algorithm>

namespace tcwatch {
namespace causes {
namespace {

auto ranked() {
  return [](const auto&... rule) { return std::array{&rule...}; }(TCWATCH_CAUSES);
}

}  // namespace
}  // namespace causes

const Rule& rule_of(Cause cause) {
  static const auto kRanked = causes::ranked();
  return *kRanked.at(static_cast<std::size_t>(cause));
}

bool has_cause_of_kind(const Op& op, CauseKind kind) {
  return op.judgement &&
         std::ranges::any_of(op.judgement->causes, [&](Cause cause) { return rule_of(cause).kind == kind; });
}

bool Rule::stands_on_tensor_cores(const Facts& /*f*/) const {
  return kind == CauseKind::kernel || kind == CauseKind::slow_form;
}

bool Rule::stands_on_cuda_cores(const Facts& /*f*/) const {
  return kind != CauseKind::excuse;
}

bool Rule::rules_out_tensor_cores(const Facts& /*f*/) const {
  return kind == CauseKind::precision;
}

bool Rule::replaces(const Rule& other) const {
  return kind == CauseKind::slow_form || (kind == CauseKind::precision && other.kind == CauseKind::precision);
}

bool Situation::uses(std::string_view package) const {
  return std::ranges::any_of(facts.op.packages, [&](std::string_view used) {
    return used.starts_with(package) && (used.size() == package.size() || used[package.size()] == '.');
  });
}

}  // namespace tcwatch
