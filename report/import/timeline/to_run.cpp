#include "report/import/timeline/to_run.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/import/timeline/attribution.hpp"
#include "report/import/timeline/steps.hpp"
#include "report/model/describe.hpp"

namespace tcwatch {
namespace {

constexpr Nanoseconds kDay = Nanoseconds{86'400} * 1'000'000'000;

// Profilers now and then lose a kernel's start, which leaves it running since 1970.
void discard_absurd_durations(Timeline& timeline, const std::string& path) {
  Nanoseconds total = 0;
  for (KernelRun& kernel : timeline.kernels) {
    Interval& time = kernel.time;
    if (time.end - time.start > kDay) time.end = time.start - 1;
    total += std::max<Nanoseconds>(time.end - time.start, 0);
    if (total > 365 * kDay) throw Error("{} is damaged: its kernels add up to more than a year", path);
  }
}

// The kernels are sorted by device and start. Back-to-back ones often overlap by a hair, which slows neither.
void mark_overlaps(std::deque<KernelRun>& kernels) {
  KernelRun* latest = nullptr;  // to end, of those that have started
  for (KernelRun& kernel : kernels) {
    if (latest != nullptr && latest->device == kernel.device) {
      const Nanoseconds both = std::min(kernel.time.end, latest->time.end) - kernel.time.start;
      for (KernelRun* one : {&kernel, latest}) one->overlaps |= both > (one->time.end - one->time.start) / 10;
      if (kernel.time.end <= latest->time.end) continue;
    }
    latest = &kernel;
  }
}

// Lists the devices that ran kernels in `run`, and returns their keys, in rising order.
std::vector<std::int32_t> add_devices(Timeline& timeline, Run& run) {
  std::ranges::sort(timeline.kernels, {},
                    [](const KernelRun& kernel) { return std::pair(kernel.device, kernel.time.start); });
  std::vector<std::int32_t> keys;
  Interval covered;
  for (const KernelRun& kernel : timeline.kernels) {
    if (keys.empty() || keys.back() != kernel.device) {
      keys.push_back(kernel.device);
      Device& device = run.devices.emplace_back(timeline.devices[kernel.device]);
      device.name = valid_utf8(device.name);
      device.host = run.sources.front().host;
      device.ordinal = kernel.device;
    }
    if (kernel.time.end < kernel.time.start) continue;
    std::optional<Activity>& activity = run.devices.back().activity;
    if (!activity) {
      activity.emplace();
      covered = {kernel.time.start, kernel.time.start};
    }
    activity->busy_ns += std::max(kernel.time.end, covered.end) - std::max(kernel.time.start, covered.end);
    covered.end = std::max(covered.end, kernel.time.end);
    activity->window_ns = covered.end - covered.start;
  }
  return keys;
}

}  // namespace

Run to_run(Timeline& timeline, Source source) {
  discard_absurd_durations(timeline, source.path);
  Run run;
  source.host = valid_utf8(source.host);
  if (timeline.operator_traits.size() > 1) source.framework = Framework::pytorch;
  run.sources.push_back(std::move(source));
  const auto devices = add_devices(timeline, run);

  mark_overlaps(timeline.kernels);
  tidy_profiler_steps(timeline);
  OpTable ops(timeline);
  if (attribute_kernels(timeline, ops)) {
    run.warnings.push_back({"cuda_graphs",
                            "Kernels replayed from CUDA graphs have no operator or shape in a trace, and are "
                            "judged by name alone."});
  }
  run.ops = ops.take_ops(devices);
  const auto is_atens = [](const Op& op) {
    return contains(main_kernel_name(op), "at::native") || contains(main_kernel_name(op), "2at6native");
  };
  if (std::ranges::any_of(run.ops, is_atens)) run.sources.front().framework = Framework::pytorch;
  run.sources.front().steps = steps_of(timeline, run.ops);
  const bool has_calls = std::ranges::any_of(run.ops, [](const Op& op) { return op.calls > 0; });
  if (has_calls && timeline.arguments.size() == 1) {
    run.warnings.push_back({"no_shapes",
                            "The trace has no shapes, so causes that depend on sizes cannot be named. Record "
                            "it with record_shapes=True."});
  }
  return run;
}

std::string cuda_version_text(std::int64_t version) {
  return formatted("{}.{}", version / 1000, version % 1000 / 10);
}

}  // namespace tcwatch
