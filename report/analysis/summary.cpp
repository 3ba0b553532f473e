#include "report/analysis/summary.hpp"

#include <algorithm>

namespace tcwatch {

Summary totals_of(const Run& run) {
  Summary summary;
  double timed_flops = 0;
  double all_flops = 0;
  for (const Op& op : run.ops) {
    summary.calls += op.calls;
    summary.failed_calls += op.failed_calls;
    for (const Kernel& kernel : op.kernels) {
      accumulate(summary.kernel_launches, std::optional(kernel.launches));
      summary.estimated_launches += kernel.estimated_launches;
      summary.untimed_launches += kernel.launches - std::min(kernel.launches, kernel.timed_launches);
    }
    const double flops = op.flops().value_or(0);
    summary.flops[op.verdict()] += flops;
    all_flops += flops;
    const auto time = op.gpu_time_ns();
    if (!time) continue;
    timed_flops += flops;
    accumulate(summary.kernel_time_ns, time);
    accumulate(summary.outside_calls_ns, std::optional(op.kind == OpKind::kernel ? *time : 0));
    summary.time_ns[op.verdict()] += *time;
    summary.add_estimate(op);
  }
  // A dry run always watches launches, though cuBLAS and cuDNN make none there.
  if (std::ranges::find(run.sources, SourceKind::dry_run, &Source::kind) != run.sources.end()) {
    summary.kernel_launches = summary.kernel_launches.value_or(0);
  }
  // Time that covers only a small part of the work, as when another profiler took over, would mislead.
  summary.basis = summary.kernel_time_ns > 0 && timed_flops * 2 >= all_flops ? Basis::time : Basis::flops;
  return summary;
}

}  // namespace tcwatch
