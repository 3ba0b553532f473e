#include "report/signals/logs/series.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace tcwatch::counters {
namespace {

constexpr std::size_t kMaxSamples = 4096;  // of one signal in a report
constexpr double kMaxFraction = 1.05;      // counters that are read apart can pass 1
constexpr double kMaxWatts = 100'000;
constexpr Nanoseconds kAssumedInterval = 1'000'000'000;

using Samples = std::vector<std::pair<Nanoseconds, double>>;

std::string_view expectation(Unit unit) {
  if (unit == Unit::fraction) return "a fraction from 0 to 1";
  return unit == Unit::percent ? "a percentage from 0 to 100" : "a power in watts";
}

// Averages neighbours.
Samples thinned(Samples samples) {
  const std::size_t stride = (samples.size() + kMaxSamples - 1) / kMaxSamples;
  if (stride <= 1) return samples;
  Samples result;
  for (std::size_t first = 0; first < samples.size(); first += stride) {
    const std::size_t count = std::min(stride, samples.size() - first);
    double sum = 0;
    for (const auto& [time, value] : std::span(samples).subspan(first, count)) sum += value;
    result.emplace_back(samples[first].first, sum / static_cast<double>(count));
  }
  return result;
}

std::string basis_of(std::size_t count, Clock clock) {
  const std::string samples = counted(count, "sample");
  if (clock == Clock::none && count == 1) return "one sample, which may not be typical of the job";
  if (clock == Clock::none)
    return formatted("the mean of {}; the log has no times, so they are shown one second apart", samples);
  return formatted("the mean of {}{}", samples, clock == Clock::periods ? ", weighted by their lengths" : "");
}

void fill(Signal& signal, const std::vector<std::optional<double>>& values,
          const std::vector<Nanoseconds>& times, Clock clock) {
  const Nanoseconds origin = clock == Clock::periods ? 0 : std::ranges::min(times);
  Samples samples;
  double sum = 0;
  double weights = 0;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!values[row]) continue;
    const Nanoseconds period = times[row] - (row == 0 ? 0 : times[row - 1]);
    const double weight = clock == Clock::periods ? static_cast<double>(std::max<Nanoseconds>(period, 1)) : 1;
    sum += *values[row] * weight;
    weights += weight;
    samples.emplace_back(times[row] - origin, *values[row]);
  }
  signal.basis = samples.empty() ? "the log has no value for it" : basis_of(samples.size(), clock);
  if (samples.empty()) return;
  signal.value = sum / weights;
  if (clock != Clock::none) signal.window_ns = std::ranges::max(times) - origin;
  std::ranges::stable_sort(samples, {}, &Samples::value_type::first);
  signal.samples = thinned(std::move(samples));
}

}  // namespace

std::string key_of(const Device& device) {
  return formatted("{}|{}|{}|{}", device.host, device.uuid, device.ordinal.value_or(-1), device.name);
}

SampledLog::SampledLog(const Table& table, std::span<const Field> fields) : numbers_(table.separator) {
  std::vector<std::string> wanted;
  for (const Field& field : fields) {
    if (const auto index = table.column(field.headings)) columns_.push_back({*index, field});
    wanted.emplace_back(split(field.headings, '|')[0]);
  }
  if (columns_.empty())
    throw Error("{} has no column that tcwatch reads. Record any of: {}", table.path, join(wanted, ", "));
}

bool SampledLog::observe(const Row& row) {
  for (const Column& column : columns_) numbers_.observe(measure_of(row[column.index]).digits);
  return numbers_.decided();
}

std::optional<double> SampledLog::value_of(std::string_view cell, Unit unit) const {
  // dcgmi ends a value that overflows its column with dots.
  if (cell.ends_with("...")) cell.remove_suffix(3);
  const auto [digits, suffix] = measure_of(cell);
  const auto number = numbers_.parse(digits);
  if (!number || *number < 0) return std::nullopt;
  if (unit == Unit::watts)
    return (suffix.empty() || suffix == "W" || suffix == "w") && *number <= kMaxWatts ? number : std::nullopt;
  if (!suffix.empty() && suffix != "%") return std::nullopt;
  // The tools print whole percentages, so 0.85 is a spreadsheet's 85%, among which a 1 would be misread.
  if (unit == Unit::percent && suffix.empty() && *number > 0 && *number < 1) return std::nullopt;
  const double fraction = unit == Unit::percent || suffix == "%" ? *number / 100 : *number;
  return fraction <= kMaxFraction ? std::optional(std::min(fraction, 1.0)) : std::nullopt;
}

bool SampledLog::add(const Row& row, const Device& device, SignalScope scope) {
  std::vector<std::optional<double>> values;
  for (const auto& [index, field] : columns_) {
    values.push_back(value_of(row[index], field.unit));
    if (values.back() || is_missing(row[index])) continue;
    reject(row, formatted("{} is {}, where {} was expected", split(field.headings, '|')[0],
                          quoted_cell(row[index]), expectation(field.unit)));
    return false;
  }
  const auto [entry, is_new] = entity_index_.emplace(key_of(device), entities_.size());
  if (is_new) entities_.push_back({device, scope, {}, decltype(Entity::values)(columns_.size())});
  Entity& entity = entities_[entry->second];
  entity.rows.push_back(rows_++);
  for (std::size_t column = 0; column < values.size(); ++column)
    entity.values[column].push_back(values[column]);
  tally_.accept();
  return true;
}

void SampledLog::finish(Run& run, Clock clock, const std::vector<Nanoseconds>& times) {
  tally_.settle(run);
  for (const Entity& entity : entities_) {
    std::vector<Nanoseconds> own_times;
    own_times.reserve(entity.rows.size());
    for (const std::size_t row : entity.rows)
      own_times.push_back(clock == Clock::none ? std::ssize(own_times) * kAssumedInterval : times[row]);
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const Field& field = columns_[column].field;
      // Power is the board's, whichever instance it is listed with.
      Signal signal =
          make_signal(field.quantity, field.unit == Unit::watts ? SignalScope::device : entity.scope,
                      std::string(field.source));
      signal.source_index = 0;
      signal.device = run.devices.size();
      fill(signal, entity.values[column], own_times, clock);
      run.signals.push_back(std::move(signal));
    }
    run.devices.push_back(entity.device);
  }
}

}  // namespace tcwatch::counters
