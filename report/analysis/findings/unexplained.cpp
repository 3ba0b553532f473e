#include "report/analysis/findings/unexplained.hpp"

#include <algorithm>
#include <unordered_set>

#include "report/causes/rule.hpp"

namespace tcwatch {
namespace {

constexpr double kFar = 4;
constexpr double kRealShare = 0.1;
constexpr double kLeastGapNs = 15'000;  // of a call. A few launches take as long

// The time model is too rough for depthwise filters, complex numbers and FP32 attention to accuse them.
bool is_guessed(const Op& op) {
  const auto needs_cuda_cores = [](Cause cause) {
    return rule_of(cause).kind == CauseKind::excuse && !rule_of(cause).depends_on_form();
  };
  return op.cost.provenance == Provenance::predicted &&
         (std::ranges::any_of(op.judgement->causes, needs_cuda_cores) || op.dtype.a == DataType::complex64 ||
          (op.kind == OpKind::attention && op.dtype.a == DataType::fp32));
}

bool is_far(const Op& op) {
  if (!op.is_matrix_work() || is_guessed(op)) return false;
  const auto floor = static_cast<double>(op.floor_time_ns.value_or(0));
  // Time that it shared with another kernel says nothing about it.
  const double shared = op.gpu_time_ns() > 0 ? static_cast<double>(op.overlapped_ns.value_or(0)) /
                                                   static_cast<double>(*op.gpu_time_ns())
                                             : 0;
  const double own = op.cost.ns * (1 - shared);
  return floor > 0 && own >= kFar * floor && own - floor >= kLeastGapNs * static_cast<double>(op.runs());
}

}  // namespace

void forget_unexplained(Run& run) {
  for (Op& op : run.ops)
    std::erase_if(op.judgement->causes, [](Cause cause) { return rule_of(cause).kind == CauseKind::gap; });
}

bool mark_unexplained(Report& report) {
  const Cause gap =
      *std::ranges::find(kEnumValues<Cause>, CauseKind::gap, [](Cause cause) { return rule_of(cause).kind; });
  std::unordered_set<std::string_view> explained;
  for (const Finding& finding : report.findings) {
    if (finding.actionable) explained.insert(finding.ops.begin(), finding.ops.end());
  }
  std::vector<Op*> far;
  double time = 0;
  for (Op& op : report.ops) {
    if (!is_far(op) || explained.contains(op.id)) continue;
    far.push_back(&op);
    time += op.cost.ns;
  }
  if (far.empty() || time < kRealShare * report.ledger.computing_ns()) return false;
  for (Op* op : far) op->judgement->causes.push_back(gap);
  return true;
}

}  // namespace tcwatch
