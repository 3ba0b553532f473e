#include "report/model/report.hpp"

#include <algorithm>
#include <numeric>

namespace tcwatch {

void Summary::add_estimate(const Op& op) {
  const Nanoseconds time = op.estimated_time_ns().value_or(0);
  estimated_time_ns[op.verdict()] += time;
  if (op.trial) trial_time_ns[op.verdict()] += time;
}

double Summary::cost(Verdict verdict) const {
  return basis == Basis::time ? static_cast<double>(estimated_time_ns[verdict] - trial_time_ns[verdict])
                              : flops[verdict];
}

double Summary::matrix_cost() const {
  double total = 0;
  for (const Verdict verdict : kEnumValues<Verdict>) {
    if (verdict != Verdict::non_matrix) total += cost(verdict);
  }
  return total;
}

Nanoseconds Summary::estimated_kernel_time_ns() const {
  return std::reduce(estimated_time_ns.begin(), estimated_time_ns.end());
}

Nanoseconds Summary::job_time_ns() const {
  return estimated_kernel_time_ns() - std::reduce(trial_time_ns.begin(), trial_time_ns.end());
}

bool tells_of_missing_work(const Warning& warning) {
  constexpr std::array kCodes{"incomplete",         "internal_error", "unreadable_input",
                              "unreadable_capture", "stepped_aside",  "cupti_error"};
  return std::ranges::count(kCodes, warning.code) > 0;
}

bool Run::sampled() const {
  return std::ranges::count(sources, std::optional(Trace::sampled), &Source::trace) > 0;
}

bool Run::misses_work() const {
  return !std::ranges::all_of(sources, &Source::complete) ||
         std::ranges::any_of(warnings, tells_of_missing_work);
}

std::uint64_t Report::lost_launches() const {
  if (!sampled()) return summary.untimed_launches;
  std::uint64_t never_timed = 0;
  for (const Op& op : ops) never_timed += op.gpu_time_ns() ? 0 : op.launches();
  return never_timed;
}

bool Report::predicted() const {
  const auto has = [this](SourceKind kind) {
    return std::ranges::find(sources, kind, &Source::kind) != sources.end();
  };
  return has(SourceKind::dry_run) && !has(SourceKind::live) && !has(SourceKind::kineto) &&
         !has(SourceKind::nsys) && !has(SourceKind::kernel_table) && !has(SourceKind::ncu);
}

bool Report::lost_work() const {
  return std::ranges::any_of(warnings, [](const Warning& warning) {
    return warning.code == "internal_error" || warning.code == "unreadable_capture" ||
           warning.code == "unreadable_input";
  });
}

double cost_of(const Op& op, Basis basis) {
  return basis == Basis::time ? static_cast<double>(op.estimated_time_ns().value_or(0))
                              : op.flops().value_or(0);
}

}  // namespace tcwatch
