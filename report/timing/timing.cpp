#include "report/timing/timing.hpp"

#include <algorithm>
#include <cmath>

#include "report/timing/cost.hpp"
#include "report/timing/product.hpp"
#include "report/timing/traffic.hpp"

namespace tcwatch::timing {
namespace {

// Spreads are half-widths of ranges, as natural logarithms. Independent ones add as squares.
constexpr double kSpreadOfKernelChoice = 0.18;
constexpr double kSpreadOfTraffic = 0.3;
constexpr double kShortestLaunch = 0.5;  // of the usual one, which holds a matrix kernel's prologue
constexpr EnumArray<Basis, double> kSpreadOfBasis = {{0, 0.12, 0.28, 0.45}};
constexpr double kCorrelationOfRoutes = 0.5;  // a shape that suits one route badly often suits another badly

// A call is slow beyond twice the width of its range, times a factor, plus a margin for other streams'
// kernels.
constexpr double kSlowFactor = 1.9;
constexpr double kSlowMarginNs = 50'000;

double squared(double value) {
  return value * value;
}

double measured_spread(Factor factor) {
  using enum Factor;
  // clang-format off
  switch (factor) {
    case launch: return 0.8;
    case memory: return 0.22;
    case tensor: case fp8: case int8: case fp4: case tensor_fp64: return 0.16;
    case cuda: case cuda_fp64: case tf32: return 0.25;
    case align2: case align4: return 0.28;
    case cuda_conv: case tensor_conv: return 0.6;
    default: return 0.35;
  }
  // clang-format on
}

double spread_of(Factor factor, const Machine& machine) {
  return std::sqrt(squared(measured_spread(factor)) + squared(kSpreadOfBasis[machine.basis(factor)]));
}

Cost shares_of(const Cost& cost) {
  const double total = cost.total();
  return {cost.launch / total, cost.memory / total, cost.math / total, cost.route};
}

// The uncertainty of one cost divided by another. What both owe to the same limit cancels.
double variance_of_ratio(const Cost& top, const Cost& bottom, const Machine& machine) {
  const double top_math = top.math * spread_of(top.route, machine);
  const double bottom_math = bottom.math * spread_of(bottom.route, machine);
  const double correlation = top.route == bottom.route ? 1 : kCorrelationOfRoutes;
  return squared(top_math) + squared(bottom_math) - 2 * correlation * top_math * bottom_math +
         squared((top.launch - bottom.launch) * spread_of(Factor::launch, machine)) +
         squared((top.memory - bottom.memory) * spread_of(Factor::memory, machine)) +
         squared(kSpreadOfKernelChoice);
}

Prediction around(double typical, double log_variance, Basis basis) {
  const double width = std::exp(std::sqrt(log_variance));
  return {{typical / width, typical, typical * width}, basis};
}

Prediction prediction_of(const Cost& cost, Factor main, const Machine& machine) {
  return around(cost.total(), variance_of_ratio(shares_of(cost), {}, machine), machine.basis(main));
}

bool has_size(const Machine& machine) {
  return machine.hardware.gpu && machine.hardware.gpu->figures != gpus::Figures::proportions;
}

}  // namespace

std::optional<Prediction> predict(const Problem& problem, const Machine& machine) {
  const auto cost = has_size(machine) ? cost_of(problem, machine) : std::nullopt;
  if (!cost) return std::nullopt;
  Prediction time = prediction_of(*cost, cost->route, machine);
  if (const auto bound = lower_bound(problem, machine.hardware)) {
    for (double* end : {&time.low, &time.typical, &time.high}) *end = std::max(*end, bound->floor_ns());
  }
  return time;
}

std::optional<Range> predict_in_job(const Problem& problem, const Machine& machine) {
  constexpr double kColdLaunches = 0.8, kLongEnoughNs = 30'000;  // to hide that behind other work
  const auto time = predict(problem, machine);
  if (!time) return std::nullopt;
  const double cold =
      kColdLaunches * memory_pass_cost(0, machine).launch / (1 + squared(time->typical / kLongEnoughNs));
  return *time + Range{0, cold, cold};
}

std::optional<Prediction> memory_pass(Motion motion, double bytes, double elements, const Machine& machine) {
  if (!has_size(machine)) return std::nullopt;
  const Basis basis = machine.basis(Factor::memory);
  return around(traffic_ns(rates_of(motion), bytes, elements, machine),
                squared(kSpreadOfTraffic) + squared(kSpreadOfBasis[basis]), basis);
}

std::optional<Range> memory_passes(Motion motion, const Traffic& traffic, const Machine& machine) {
  const auto each =
      memory_pass(motion, traffic.bytes, elements_visited(motion, traffic.elements, traffic.row), machine);
  return each ? std::optional(*each * static_cast<double>(traffic.launches)) : std::nullopt;
}

std::optional<Range> predict_traffic(const Op& op, const Machine& machine) {
  if (op.traffic.empty() || op.kernels.empty() || !has_size(machine)) return std::nullopt;
  Range time;
  double launches = 0;
  for (const Traffic& one : op.traffic) {
    time += *memory_passes(op.kernels.front().parsed.motion, one, machine);
    launches += static_cast<double>(one.launches);
  }
  // Where it was timed, the others are a graph's, whose sizes may be any.
  if (op.gpu_time_ns() && 2 * launches < static_cast<double>(op.launches())) return std::nullopt;
  return time * (static_cast<double>(op.launches()) / std::max(launches, 1.0));
}

std::optional<Prediction> speedup(const Problem& before, const Problem& after, const Machine& machine) {
  if (!machine.hardware.gpu) return std::nullopt;
  const auto old_cost = cost_of(before, machine);
  const auto new_cost = cost_of(after, machine);
  if (!old_cost || !new_cost) return std::nullopt;
  const double ratio = old_cost->total() / new_cost->total();
  const Basis basis = std::max(machine.basis(old_cost->route), machine.basis(new_cost->route));
  if (ratio == 1) return around(1, 0, basis);
  return around(ratio, variance_of_ratio(shares_of(*old_cost), shares_of(*new_cost), machine), basis);
}

std::optional<double> slow_threshold(const Problem& problem, const Machine& machine) {
  const auto time = predict(problem, machine);
  if (!time) return std::nullopt;
  return time->high * (time->high / time->typical) * kSlowFactor + kSlowMarginNs;
}

std::optional<Bound> lower_bound(const Problem& problem, const Hardware& hardware) {
  const Work work = work_of(problem.shape);
  const double bytes = element_bytes(problem.input);
  if (!hardware.is_listed() || work.multiply_adds <= 0 || bytes == 0) return std::nullopt;
  const Units units = units_used(problem, hardware);
  const double flops = units == Units::cuda_cores ? *hardware.cuda_core_peak(problem.input)
                                                  : peak_flops(problem.input, units, *hardware.gpu);
  const double math_ns = 1e9 * work.multiply_adds * flops_of_multiply_add(problem.input) / flops;
  const double memory_ns =
      1e9 * ((work.a + work.b) * bytes + work.d * problem.output_bytes()) / *hardware.bandwidth();
  return Bound{std::max(math_ns, memory_ns), memory_ns > math_ns, math_ns,
               kShortestLaunch * memory_pass_cost(0, hardware).launch};
}

}  // namespace tcwatch::timing
