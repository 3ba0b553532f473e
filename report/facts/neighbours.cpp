#include "report/facts/neighbours.hpp"

#include "report/timing/timing.hpp"

namespace tcwatch {

Neighbours::Neighbours(const Run& run, std::span<const Hardware> hardware) {
  for (const Op& op : run.ops) {
    if (!op.counts() || op.kernels.empty() || op.kind != OpKind::kernel) continue;
    double all = 0;
    for (const Traffic& traffic : op.traffic) all += static_cast<double>(traffic.launches);
    const double in_region = std::min(static_cast<double>(op.launches()) / all, 1.0);
    const Motion motion = op.kernels.front().parsed.motion;
    for (const Traffic& traffic : op.traffic) {
      const double predicted =
          timing::memory_passes(motion, traffic, hardware[op.device]).value_or(Range{}).typical;
      const double time = traffic.time_ns ? static_cast<double>(*traffic.time_ns) : predicted;
      by_elements_.emplace(traffic.elements, Pass{motion, &traffic, time * in_region});
    }
  }
}

}  // namespace tcwatch
