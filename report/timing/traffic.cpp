#include "report/timing/traffic.hpp"

#include "report/timing/cost.hpp"

namespace tcwatch::timing {
namespace {

#include "report/timing/fitted_traffic.inc"
#include <cmath>

constexpr double kSpeedFromCache = 2;  // where the kernel before has left the tensors in L2

}  // namespace

const Rates& rates_of(Motion motion) {
  return kFittedRates[motion];
}

double traffic_ns(const Rates& rates, double bytes, double elements, const Machine& machine) {
  const gpus::Gpu& gpu = *machine.hardware.gpu;
  const double cached = 1 / (1 + std::pow(2 * bytes / gpus::l2_bytes(gpu), 2));
  const Cost pass = memory_pass_cost(bytes * (1 - cached + cached / kSpeedFromCache), machine);
  return rates.launch * pass.launch + rates.byte * pass.memory + rates.element * elements * 1e9 / gpus::sm_cycles_per_second(gpu);
}

}  // namespace tcwatch::timing
