#include "report/signals/explain/pattern.hpp"

#include <algorithm>
#include <map>

#include "report/signals/quantities.hpp"

namespace tcwatch {
namespace {

constexpr double kBusy = 0.5;
constexpr double kTensorNearZero = 0.05;
constexpr double kTensorHealthy = 0.3;
constexpr std::size_t kSustainedSamples = 10;

using Sample = std::pair<std::int64_t, double>;
using Series = EnumArray<Quantity, const Signal*>;

// Signals of one log share their times, except where one of them has a gap.
bool busy_at(const Signal& activity, std::int64_t time) {
  const auto after = std::ranges::upper_bound(activity.samples, time, {}, &Sample::first);
  return after != activity.samples.begin() && std::prev(after)->second >= kBusy;
}

std::optional<double> mean_while_busy(const Signal* signal, const Signal* activity) {
  if (signal == nullptr) return std::nullopt;
  double sum = 0;
  double count = 0;
  for (const auto& [time, value] : signal->samples) {
    if (activity != nullptr && !busy_at(*activity, time)) continue;
    sum += value;
    ++count;
  }
  // The signal's own mean also knows how long each sample was.
  if (count == static_cast<double>(signal->samples.size()) && signal->value) return signal->value;
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

Pattern pattern_of(const DeviceReading& reading) {
  if (reading.computing_samples == 0) return Pattern::idle;
  if (!reading.tensor_activity) return Pattern::tensor_not_sampled;
  if (*reading.tensor_activity >= kTensorHealthy) return Pattern::tensor_busy;
  if (reading.computing_samples < kSustainedSamples) return Pattern::too_short;
  if (reading.sm_activity.value_or(1) < kBusy) return Pattern::small_kernels;
  return *reading.tensor_activity < kTensorNearZero ? Pattern::tensor_idle : Pattern::tensor_partial;
}

DeviceReading read_series(const Series& series) {
  const Signal* activity = series[Quantity::gpu_activity];
  if (activity == nullptr) activity = series[Quantity::sm_activity];
  DeviceReading reading{.gpu_activity = mean_while_busy(series[Quantity::gpu_activity], activity),
                        .sm_activity = mean_while_busy(series[Quantity::sm_activity], activity),
                        .tensor_activity = mean_while_busy(series[Quantity::tensor_activity], activity)};
  const Signal* counted = activity != nullptr ? activity : *std::ranges::find_if(series, std::identity{});
  reading.samples = counted->samples.size();
  reading.computing_samples = std::ranges::count_if(
      counted->samples, [&](const Sample& sample) { return activity == nullptr || sample.second >= kBusy; });
  reading.pattern = pattern_of(reading);
  return reading;
}

}  // namespace

std::vector<DeviceReading> device_readings(const Report& report) {
  std::map<std::pair<std::size_t, std::size_t>, Series> logs;
  for (const Signal& signal : report.signals) {
    const auto quantity = parse_enum<Quantity>(signal.name);
    if (!quantity || signal.samples.empty() || !signal.source_index || !signal.device) continue;
    if (*signal.source_index >= report.sources.size() || *signal.device >= report.devices.size()) continue;
    const Signal*& first = logs[{*signal.source_index, *signal.device}][*quantity];
    // Two counters give the GPU's activity, and it is idle only if both say so.
    const bool busier = first != nullptr && quantity == Quantity::gpu_activity && first->value < kBusy &&
                        signal.value >= kBusy;
    if (first == nullptr || busier) first = &signal;
  }
  std::vector<DeviceReading> readings;
  for (const auto& [key, series] : logs) {
    readings.push_back(read_series(series));
    std::tie(readings.back().source, readings.back().device) = key;
  }
  std::ranges::stable_sort(readings, {}, &DeviceReading::pattern);
  return readings;
}

}  // namespace tcwatch
