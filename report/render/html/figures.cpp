#include "report/render/html/figures.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace tcwatch::html {
namespace {

constexpr std::size_t kPlotColumns = 300;

struct Unit {
  std::string_view label;
  DataType type;
  bool tensor;
  bool always;
};

constexpr auto kUnits = std::to_array<Unit>({
    {"FP32 CUDA cores", DataType::fp32, false, true},
    {"FP64 CUDA cores", DataType::fp64, false, false},
    {"TF32 Tensor Cores", DataType::fp32, true, true},
    {"16-bit Tensor Cores", DataType::fp16, true, true},
    {"FP64 Tensor Cores", DataType::fp64, true, false},
    {"FP8 Tensor Cores", DataType::fp8_e4m3, true, false},
    {"INT8 Tensor Cores", DataType::int8, true, false},
    {"FP4 Tensor Cores", DataType::fp4_e2m1, true, false},
});

}  // namespace

std::vector<Ceiling> ceilings_of(const Hardware& hardware, const Report& report) {
  EnumArray<DataType, bool> used{};
  for (const Op& op : report.ops)
    used[op.dtype.a == DataType::fp8_e5m2 ? DataType::fp8_e4m3 : op.dtype.a] = true;
  std::vector<Ceiling> ceilings;
  for (const Unit& unit : kUnits) {
    const auto peak = unit.tensor ? hardware.tensor_core_peak(unit.type) : hardware.cuda_core_peak(unit.type);
    if (peak && (unit.always || used[unit.type]))
      ceilings.push_back({std::string(unit.label), *peak, unit.tensor});
  }
  return ceilings;
}

std::optional<double> peak_of(const Op& op, const Hardware& hardware) {
  const Verdict verdict = op.verdict();
  if (verdict == Verdict::tensor_core || verdict == Verdict::degraded)
    return hardware.tensor_core_peak(op.dtype.a);
  if (verdict == Verdict::missed || verdict == Verdict::not_applicable)
    return hardware.cuda_core_peak(op.dtype.a);
  return std::nullopt;
}

std::vector<EnumArray<Verdict, double>> costs_by_source(const Report& report) {
  std::vector<EnumArray<Verdict, double>> costs(report.sources.size());
  for (const Op& op : report.ops) {
    const auto part_of = [&](const Tally& tally) {
      return static_cast<double>(op.gpu_time_ns() ? tally.estimated_time_ns().value_or(0) : tally.calls);
    };
    const double whole = part_of(op.tally());
    for (const SourceShare& share : op.by_source) {
      if (share.source < costs.size() && whole > 0)
        costs[share.source][op.verdict()] += op.cost.weight * part_of(share) / whole;
    }
  }
  return costs;
}

std::vector<std::pair<double, double>> plotted_samples(const Signal& signal) {
  using Sample = std::pair<std::int64_t, double>;
  std::vector<Sample> samples = signal.samples;
  std::erase_if(samples, [](const Sample& sample) { return !std::isfinite(sample.second); });
  std::ranges::stable_sort(samples, {}, &Sample::first);
  std::vector<std::pair<double, double>> plotted;
  const auto plot = [&](const Sample& sample) {
    const double nanoseconds = static_cast<double>(sample.first) - static_cast<double>(samples.front().first);
    plotted.emplace_back(nanoseconds / 1e9, sample.second);
  };
  const std::size_t step = samples.size() / kPlotColumns + 1;
  for (std::size_t first = 0; first < samples.size(); first += step) {
    const auto column = std::span(samples).subspan(first, std::min(step, samples.size() - first));
    const auto [low, high] = std::ranges::minmax_element(column, {}, &Sample::second);
    plot(*std::min(low, high));
    if (low != high) plot(*std::max(low, high));
  }
  return plotted;
}

}  // namespace tcwatch::html
