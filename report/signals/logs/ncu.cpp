// From Nsight Compute's launches to one operation for each kernel, with its signals.
#include <algorithm>
#include <cmath>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/signals/logs/ncu_launches.hpp"
#include "report/signals/logs/tools.hpp"
#include "report/signals/occupancy.hpp"
#include "report/signals/quantities.hpp"

namespace tcwatch::counters {
namespace {

using Launches = std::vector<const ProfiledLaunch*>;

constexpr std::pair<Metric, Quantity> kAveraged[] = {
    {Metric::achieved_occupancy, Quantity::achieved_occupancy},
    {Metric::eligible_warps, Quantity::eligible_warps},
    {Metric::issue_slot_use, Quantity::issue_slot_use},
    {Metric::dram_activity, Quantity::dram_activity},
};

// In the order of OccupancyLimit.
constexpr Metric kLimits[] = {Metric::limit_warps, Metric::limit_registers, Metric::limit_shared_memory,
                              Metric::limit_blocks, Metric::limit_barriers};

std::optional<double> value_of(const ProfiledLaunch& launch, Metric metric) {
  return launch.readings[metric].value;
}

// Empty if the metric was not collected.
std::optional<Signal> averaged(const Launches& launches, Metric metric, Quantity quantity) {
  const auto collected = std::ranges::find_if(
      launches, [&](const ProfiledLaunch* launch) { return !launch->readings[metric].metric.empty(); });
  if (collected == launches.end()) return std::nullopt;
  Signal signal = make_signal(quantity, SignalScope::kernel, "ncu " + (*collected)->readings[metric].metric);
  const bool timed = std::ranges::all_of(
      launches, [](const ProfiledLaunch* launch) { return value_of(*launch, Metric::duration) > 0; });
  double sum = 0;
  double weights = 0;
  std::size_t count = 0;
  for (const ProfiledLaunch* launch : launches) {
    if (!value_of(*launch, metric)) continue;
    const double weight = timed ? *value_of(*launch, Metric::duration) : 1;
    sum += *value_of(*launch, metric) * weight;
    weights += weight;
    ++count;
  }
  signal.basis = count == 0 ? "the profile has no value for it" : counted(count, "profiled launch");
  if (count > 1)
    signal.basis = formatted("the mean of {}{}", signal.basis, timed ? ", weighted by their durations" : "");
  if (count > 0) signal.value = sum / weights;
  if (count > 0 && timed) signal.window_ns = std::llround(weights);
  return signal;
}

// A ceiling is not averaged.
std::optional<Signal> stated_occupancy(const ProfiledLaunch& launch) {
  const Reading& reading = launch.readings[Metric::theoretical_occupancy];
  if (!reading.value) return std::nullopt;
  Signal signal = make_signal(Quantity::theoretical_occupancy, SignalScope::kernel, "ncu " + reading.metric);
  signal.value = reading.value;
  signal.basis = "the longest profiled launch";
  const auto* tightest = std::ranges::min_element(
      kLimits, {}, [&](Metric limit) { return value_of(launch, limit).value_or(HUGE_VAL); });
  if (value_of(launch, *tightest))
    signal.limited_by = name_of(static_cast<OccupancyLimit>(tightest - kLimits));
  return signal;
}

std::optional<LaunchConfig> configuration_of(const ProfiledLaunch& launch) {
  const auto registers = value_of(launch, Metric::registers);
  const auto fixed = value_of(launch, Metric::static_shared);
  const auto dynamic = value_of(launch, Metric::dynamic_shared);
  if (!registers || !fixed || !dynamic || launch.block[0] == 0) return std::nullopt;
  return LaunchConfig{launch.grid, launch.block, static_cast<std::uint32_t>(*registers),
                      static_cast<std::uint32_t>(std::lround(*fixed + *dynamic))};
}

// A pipe for one kind of instruction can show that Tensor Cores were used, and never that they were not.
std::optional<Signal> tensor_signal(const Launches& launches, Kernel& kernel) {
  auto whole = averaged(launches, Metric::tensor_pipe, Quantity::tensor_activity);
  auto part = averaged(launches, Metric::tensor_pipe_part, Quantity::tensor_activity);
  if (whole) kernel.tensor_pipe = whole->value;
  if (!part || !part->value) return whole ? whole : part;
  if (kernel.tensor_pipe > 0 || (kernel.tensor_pipe && *part->value == 0)) return whole;
  kernel.tensor_pipe = *part->value > 0 ? part->value : std::nullopt;
  return part;
}

void add_kernel(const Launches& launches, std::size_t device, Run& run) {
  const ProfiledLaunch& longest = *std::ranges::max(
      launches, {}, [](const ProfiledLaunch* launch) { return value_of(*launch, Metric::duration); });
  Kernel kernel{.name = longest.kernel, .launch = configuration_of(longest)};
  kernel.launches = launches.size();
  for (const ProfiledLaunch* launch : launches) {
    if (const auto time = value_of(*launch, Metric::duration)) {
      kernel.time_ns = kernel.time_ns.value_or(0) + std::llround(*time);
      ++kernel.timed_launches;
    }
  }
  std::vector<std::optional<Signal>> signals = {tensor_signal(launches, kernel), stated_occupancy(longest)};
  for (const auto& [metric, quantity] : kAveraged) signals.push_back(averaged(launches, metric, quantity));
  for (std::optional<Signal>& signal : signals) {
    if (!signal) continue;
    signal->source_index = 0;
    signal->device = device;
    signal->kernel = kernel.name;
    run.signals.push_back(std::move(*signal));
  }
  run.ops.push_back({{.device = device, .kernels = {std::move(kernel)}}});
}

std::size_t device_index(const ProfiledLaunch& launch, std::vector<Device>& devices) {
  const auto found = std::ranges::find(devices, launch.device.ordinal, &Device::ordinal);
  if (found != devices.end()) {
    found->capability = std::max(found->capability, launch.device.capability);
    return found - devices.begin();
  }
  devices.push_back(launch.device);
  devices.back().sm_count = static_cast<int>(value_of(launch, Metric::sm_count).value_or(0));
  return devices.size() - 1;
}

// "==ERROR== The application returned an error code (11)."
void note_failure(const Table& table, Run& run) {
  constexpr std::string_view kFailed = "==ERROR== The application returned an error code (";
  const std::size_t at = table.whole.find(kFailed);
  if (at == std::string_view::npos) return;
  const std::string_view rest = table.whole.substr(at + kFailed.size());
  const auto code = static_cast<int>(
      std::clamp<std::int64_t>(parse_integer(rest.substr(0, rest.find(')'))).value_or(1), 1, 255));
  run.sources.front().complete = false;
  run.sources.front().exit = Exit{.code = code};
  run.warnings.push_back(
      {"incomplete", formatted("The program that {} profiles returned error code {}, so it did not finish.",
                               table.path, code)});
}

Run read_ncu(const Table& table) {
  Run run = run_of(SourceKind::ncu, table.path);
  const std::vector<ProfiledLaunch> launches = read_launches(table, run);
  note_failure(table, run);
  std::map<std::pair<std::size_t, std::string_view>, Launches> kernels;
  for (const ProfiledLaunch& launch : launches)
    kernels[{device_index(launch, run.devices), launch.kernel}].push_back(&launch);
  for (const auto& [key, group] : kernels) add_kernel(group, key.first, run);
  return run;
}

// "0","371693","python","127.0.0.1","kernel",...,"(128, 1, 1)"
bool is_ncu_data(const Row& row) {
  const auto is_extents = [](const std::string& cell) {
    return cell.starts_with('(') && cell.ends_with(", 1)");
  };
  return parse_integer(row[0]) && parse_integer(row[1]) && std::ranges::any_of(row.cells, is_extents);
}

}  // namespace

const Tool kNsightCompute = {
    "Nsight Compute", ncu_header, is_ncu_data,
    [](const Row&) -> std::string { return "'ID,Process ID,Process Name,Host Name,Kernel Name,...'"; },
    read_ncu};

}  // namespace tcwatch::counters
