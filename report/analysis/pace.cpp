#include "report/analysis/pace.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/format.hpp"
#include "base/units.hpp"
#include "report/facts/floor.hpp"
#include "report/model/describe.hpp"

namespace tcwatch {
namespace {

// About the least that eager PyTorch takes on the CPU for each kernel.
constexpr double kLaunchOnCpuNs = 7000;
constexpr std::uint64_t kFewLaunches = 100;
constexpr double kWellPredicted = 0.9;
constexpr double kMostBusy = 1.25;
constexpr double kNotableIdle = 0.1, kMostlyIdle = 0.5;

// The steps of each process, once for each GPU that it used. 0 if one that called a library has none.
double steps_on_all_gpus(const Report& report) {
  std::set<std::pair<std::size_t, std::size_t>> used;
  double steps = 0;
  for (const Op& op : report.ops) {
    for (const SourceShare& share : op.by_source) {
      const auto& known = report.sources.at(share.source).steps;
      if (!known && op.is_matrix_work()) return 0;
      if (known && used.emplace(share.source, share.device).second)
        steps += static_cast<double>(known->count);
    }
  }
  return steps;
}

std::optional<Step> step_of(const Report& report) {
  const Ledger& ledger = report.ledger;
  const double steps = steps_on_all_gpus(report);
  if (steps <= 0) return std::nullopt;
  Step step{.launches = static_cast<double>(ledger.launches) / steps};
  double wall = 0, timed = 0, predicted = 0;
  for (const Source& source : report.sources) {
    const Steps own = source.steps.value_or(Steps{});
    step.count = std::max(step.count, own.count);
    wall += static_cast<double>(own.wall_time_ns.value_or(0));
    timed += own.wall_time_ns ? 1 : 0;
  }
  if (wall > 0) step.wall_time_ns = std::llround(wall / timed);
  if (ledger.measured()) step.gpu_time_ns = std::llround(ledger.gpu_ns() / steps);
  for (const Op& op : report.ops) predicted += op.counts() && op.predicted_time_ns ? op.cost.ns : 0;
  const auto& time = report.summary.predicted_kernel_time_ns;
  const bool covers_all = ledger.whole == Whole::gpu_time || ledger.uncosted_launches == 0;
  if (time && covers_all && predicted >= kWellPredicted * ledger.computing_ns())
    step.predicted_time_ns = *time * (1 / steps);
  return step;
}

// The share of a step in which a kernel ran. Kernels that overlap count once, where that is known.
std::optional<double> busy_share(const Report& report) {
  const auto& step = report.summary.step;
  if (!step || !step->gpu_time_ns || !step->wall_time_ns || report.ledger.whole != Whole::gpu_time)
    return std::nullopt;
  double busy = 0;
  for (const Device& device : report.devices)
    busy += static_cast<double>(device.activity.value_or(Activity{}).busy_ns);
  const double once = busy > 0 ? std::min(busy / report.ledger.gpu_ns(), 1.0) : 1;
  return once * static_cast<double>(*step->gpu_time_ns) / static_cast<double>(*step->wall_time_ns);
}

std::optional<double> idle_share(const Report& report) {
  const auto busy = busy_share(report);
  return busy ? std::optional(std::max(1 - *busy, 0.0)) : std::nullopt;
}

// How many times as long as its kernels a job would take to launch them, by what is usual for PyTorch.
double launch_load(const Report& report) {
  const Ledger& ledger = report.ledger;
  if (ledger.whole != Whole::gpu_time || ledger.launches < kFewLaunches ||
      framework_of(report) != Framework::pytorch)
    return 0;
  const auto replayed = static_cast<double>(ledger.tally.replayed_calls);
  const double eager = 1 - replayed / std::max(replayed + static_cast<double>(ledger.tally.calls), 1.0);
  return eager * static_cast<double>(ledger.launches) * kLaunchOnCpuNs / ledger.gpu_ns();
}

}  // namespace

void measure_step(Report& report, const RunFacts& facts) {
  const Ledger& ledger = report.ledger;
  Summary& summary = report.summary;
  summary.step = step_of(report);
  // Work that the steps have no room for, such as an evaluation at the end, lay outside them.
  if (busy_share(report) > kMostBusy) summary.step.reset();
  if (ledger.whole == Whole::gpu_time && ledger.gpu_ns() > 0) {
    const auto share = [&](Category category) { return ledger.ns_by_category[category] / ledger.gpu_ns(); };
    summary.time_shares = {share(Category::matrix), share(Category::copies), share(Category::other),
                           share(Category::collective)};
  }
  if (!summary.step || !summary.step->wall_time_ns) return;
  double at_peak = 0, sized = 0;
  for (const Facts& f : facts) {
    const auto bound = f.op.is_matrix_work() ? bound_of(f) : std::nullopt;
    at_peak += bound ? bound->math_ns * static_cast<double>(f.op.runs()) : 0;
    sized += bound ? f.op.cost.ns : 0;
  }
  if (at_peak > 0 && sized >= kWellPredicted * ledger.matrix_ns())
    summary.flops_utilization =
        at_peak / steps_on_all_gpus(report) / static_cast<double>(*summary.step->wall_time_ns);
}

std::optional<Range> wall_speedup_of(const Report& report) {
  const auto& speedup = report.summary.speedup;
  const auto idle = idle_share(report);
  const double load = launch_load(report);
  if (!speedup || (!idle && !(report.predicted() && load * speedup->typical > 1))) return std::nullopt;
  const auto on_clock = [&](double gain) {
    return idle ? 1 / (*idle + (1 - *idle) / gain) : std::max(1.0, load) / std::max(1 / gain, load);
  };
  return Range{on_clock(speedup->low), on_clock(speedup->typical), on_clock(speedup->high)};
}

std::string pace_note(const Report& report) {
  constexpr std::string_view kLever = "CUDA graphs or torch.compile are the lever for that.";
  const Summary& summary = report.summary;
  const bool gains = summary.wall_speedup && summary.speedup->typical > 1;
  const std::string expect =
      gains ? formatted(", so expect {} on the clock", factor_text(summary.wall_speedup->typical)) : "";
  const double load = launch_load(report);
  if (const auto idle = idle_share(report)) {
    if (*idle < kNotableIdle) return "";
    return formatted(" The GPU waits for the CPU for {} of a step{}.{}", percent_text(*idle), expect,
                     load > 1 ? formatted(" Launches bound it: {}", kLever) : "");
  }
  if (report.predicted() && (load > 1 || (gains && summary.wall_speedup->typical <
                                                       (1 - kNotableIdle) * summary.speedup->typical))) {
    return formatted(" {} would bound it, at about {} us of CPU time each{}. {}",
                     load > 1 ? "Launches" : "Then launches", kLaunchOnCpuNs / 1000, expect, kLever);
  }
  // One busy rank shows that the job as a whole is not waiting.
  std::optional<double> busiest;
  for (const Device& device : report.devices) {
    if (device.activity && device.activity->window_ns > 0)
      busiest = std::max(busiest.value_or(0), static_cast<double>(device.activity->busy_ns) /
                                                  static_cast<double>(device.activity->window_ns));
  }
  if (busiest.value_or(1) >= kMostlyIdle) return "";
  return formatted(" The GPU ran nothing for {} of this recording, which may include start-up.",
                   percent_text(1 - *busiest));
}

}  // namespace tcwatch
