// What a device's sampled counters show while it computes.
#pragma once

#include <optional>
#include <vector>

#include "report/model/report.hpp"

namespace tcwatch {

// The one most worth a look comes first.
enum class Pattern : std::uint8_t {
  tensor_idle,    // busy SMs, and tensor activity near zero
  small_kernels,  // kernels run, and leave most SMs empty
  tensor_partial,
  too_short,
  tensor_busy,
  tensor_not_sampled,
  idle,
};

// Means over the compute phases, which are the samples in which the GPU was busy at least half the time.
struct DeviceReading {
  Pattern pattern{};
  std::size_t source = 0;
  std::size_t device = 0;
  std::size_t samples = 0;
  std::size_t computing_samples = 0;
  std::optional<double> gpu_activity, sm_activity, tensor_activity;
};

// One for each device of each log, in the order of Pattern.
std::vector<DeviceReading> device_readings(const Report& report);

}  // namespace tcwatch
