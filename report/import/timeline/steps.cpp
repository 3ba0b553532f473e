#include "report/import/timeline/steps.hpp"

#include <algorithm>

#include "report/model/steps.hpp"

namespace tcwatch {
namespace {

// The median passes over a first step that loads and compiles.
std::optional<Nanoseconds> usual_gap(std::vector<Nanoseconds> times) {
  if (times.size() < 2) return std::nullopt;
  std::ranges::sort(times);
  std::vector<Nanoseconds> gaps;
  for (std::size_t i = 1; i < times.size(); ++i) gaps.push_back(times[i] - times[i - 1]);
  std::ranges::sort(gaps);
  return gaps[(gaps.size() - 1) / 2];
}

// When each repeat of the first kernel to repeat began.
std::vector<Nanoseconds> starts_of_repeats(const Timeline& timeline, std::uint64_t repeats) {
  std::map<TextId, std::vector<Nanoseconds>> by_name;
  for (const KernelRun& kernel : timeline.kernels) {
    if (kernel.device == timeline.kernels.front().device) by_name[kernel.name].push_back(kernel.time.start);
  }
  for (auto& [name, starts] : by_name) {
    if (starts.size() % repeats != 0 ||
        parse_kernel_name(timeline.kernel_names[name]).role != KernelRole::matrix)
      continue;
    std::ranges::sort(starts);
    std::vector<Nanoseconds> firsts;
    for (std::size_t i = 0; i < starts.size(); i += starts.size() / repeats) firsts.push_back(starts[i]);
    return firsts;
  }
  return {};
}

}  // namespace

void tidy_profiler_steps(Timeline& timeline) {
  std::vector<Interval>& steps = timeline.profiler_steps;
  std::ranges::sort(steps, {}, &Interval::start);
  if (steps.empty()) return;
  std::vector<std::pair<std::uint32_t, std::int64_t>> launched;
  launched.reserve(timeline.kernels.size());
  for (const KernelRun& kernel : timeline.kernels) launched.emplace_back(kernel.process, kernel.correlation);
  std::ranges::sort(launched);
  std::vector<bool> used(steps.size());
  for (const HostThread& thread : timeline.threads) {
    for (const Launch& launch : thread.launches) {
      const auto next = std::ranges::upper_bound(steps, launch.time, {}, &Interval::start);
      if (next != steps.begin() && launch.time <= next[-1].end &&
          std::ranges::binary_search(launched, std::pair(thread.process, launch.correlation)))
        used[next - steps.begin() - 1] = true;
    }
  }
  std::erase_if(steps, [&](const Interval& step) { return !used[&step - steps.data()]; });
}

std::optional<Steps> steps_of(const Timeline& timeline, const std::vector<Op>& ops) {
  if (const auto& marked = timeline.profiler_steps; !marked.empty()) {
    double total = 0;
    for (const Interval& step : marked) total += static_cast<double>(step.end - step.start);
    return Steps{marked.size(), static_cast<Nanoseconds>(total / static_cast<double>(marked.size()))};
  }
  if (!timeline.optimiser_steps.empty()) {
    const auto& ends = std::ranges::max_element(timeline.optimiser_steps, {}, [](const auto& one) {
                         return one.second.size();
                       })->second;
    return Steps{ends.size(), usual_gap(ends)};
  }
  const std::uint64_t repeats = repeats_of(ops);
  if (repeats < 2) return std::nullopt;
  return Steps{repeats, repeats > 2 ? usual_gap(starts_of_repeats(timeline, repeats)) : std::nullopt};
}

}  // namespace tcwatch
