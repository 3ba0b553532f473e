#include "report/timing/traffic.hpp"

namespace tcwatch::timing {
namespace {

#include <cmath>
#include "report/timing/fitted_traffic.inc"

constexpr double kNewerLaunch = 0.6;   // from Ada on
constexpr double kSpeedFromCache = 2;  // where the kernel before has left the tensors in L2

}  // namespace

const Rates& rates_of(Motion motion) {
  return kFittedRates[motion];
}

double elements_visited(Motion motion, double elements, std::int64_t row) {
  constexpr double kRowOfBlock = 16384, kShortRow = 32;
  const auto length = static_cast<double>(row);
  if (row <= 0) return elements;
  if (motion == Motion::long_softmax) return elements * std::max(1.0, kRowOfBlock / length);
  if (motion == Motion::gather || motion == Motion::scatter)
    return length < kShortRow ? elements : elements / 4;
  return motion == Motion::concat || motion == Motion::reduction
             ? elements * std::max(1.0, kShortRow / length)
             : elements;
}

double traffic_ns(const Rates& rates, double bytes, double elements, const Machine& machine) {
  const gpus::Gpu& gpu = *machine.hardware.gpu;
  const double cached = 1 / (1 + std::pow(2 * bytes / gpus::l2_bytes(gpu), 2));
  return rates.launch * (gpu.capability >= 89 ? kNewerLaunch : 1) * 1000 +
         rates.byte * bytes * std::lerp(1, 1 / kSpeedFromCache, cached) / gpu.bandwidth_gb_s +
         rates.element * elements * 1e9 / gpus::sm_cycles_per_second(gpu);
}

}  // namespace tcwatch::timing
