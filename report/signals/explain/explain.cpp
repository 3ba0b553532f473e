#include <algorithm>
#include <set>
#include <tuple>
#include <unordered_map>

#include "base/format.hpp"
#include "report/signals/explain/notes.hpp"
#include "report/signals/explain/signals.hpp"
#include "report/signals/explain/triage.hpp"
#include "report/signals/occupancy.hpp"
#include "report/signals/quantities.hpp"

namespace tcwatch {
namespace {

Signal occupancy_signal(const Op& op, const Kernel& kernel, const Occupancy& occupancy) {
  const LaunchConfig& launch = *kernel.launch;
  Signal signal = make_signal(Quantity::theoretical_occupancy, SignalScope::kernel, "launch configuration");
  signal.value = occupancy.fraction;
  signal.basis = formatted(
      "a launch with {} threads a block, {} registers a thread and {} bytes of shared memory",
      launch.block[0] * launch.block[1] * launch.block[2], launch.registers_per_thread, launch.shared_bytes);
  signal.limited_by = name_of(occupancy.limit);
  if (!op.by_source.empty()) signal.source_index = op.by_source[0].source;
  signal.device = op.device;
  signal.kernel = kernel.name;
  return signal;
}

// One for each kernel and result. Nsight Compute's own figure, where there is one, knows more of the launch.
std::vector<Signal> occupancy_signals(const Report& report) {
  std::set<std::string_view> stated;
  for (const Signal& signal : report.signals) {
    if (is(signal, Quantity::theoretical_occupancy) && signal.value) stated.insert(signal.kernel);
  }
  std::unordered_map<std::string_view, std::set<std::pair<double, OccupancyLimit>>> seen(report.ops.size());
  std::vector<Signal> signals;
  for (const Op& op : report.ops) {
    for (const Kernel& kernel : op.kernels) {
      if (!kernel.launch || op.device >= report.devices.size() || stated.contains(kernel.name)) continue;
      const auto occupancy = theoretical_occupancy(*kernel.launch, report.devices[op.device]);
      if (occupancy && seen[kernel.name].emplace(occupancy->fraction, occupancy->limit).second) {
        signals.push_back(occupancy_signal(op, kernel, *occupancy));
      }
    }
  }
  return signals;
}

// Those of devices first, then those of kernels, the costliest kernel first.
void order_signals(Report& report) {
  std::unordered_map<std::string_view, Nanoseconds> time(report.ops.size());
  for (const Op& op : report.ops) {
    for (const Kernel& kernel : op.kernels) time[kernel.name] += kernel.estimated_time_ns().value_or(0);
  }
  std::vector<std::tuple<bool, Nanoseconds, std::string_view, Signal*>> order;
  order.reserve(report.signals.size());
  for (Signal& signal : report.signals)
    order.emplace_back(signal.scope == SignalScope::kernel, -time[signal.kernel], signal.kernel, &signal);
  std::ranges::sort(order);
  std::vector<Signal> signals;
  signals.reserve(order.size());
  for (const auto& entry : order) signals.push_back(std::move(*std::get<Signal*>(entry)));
  report.signals = std::move(signals);
}

}  // namespace

void explain_signals(Report& report) {
  for (Signal& signal : occupancy_signals(report)) report.signals.push_back(std::move(signal));
  order_signals(report);
  report.triage = triage(report);
  const SignalNotes notes = signal_notes(report, report.triage.front().answer);
  report.signal_notes = notes.notes;
  if (report.ops.empty() && !notes.headline.empty()) report.summary.headline = notes.headline;
  if (report.ops.empty() && report.signals.empty()) report.triage.clear();
}

}  // namespace tcwatch
