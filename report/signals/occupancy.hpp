#pragma once

#include <optional>

#include "report/model/run.hpp"

namespace tcwatch {

// `warps` is an SM's cap on resident warps, and `blocks` its cap on resident blocks.
TCWATCH_ENUM(OccupancyLimit, warps, registers, shared_memory, blocks, barriers)

struct Occupancy {
  int blocks_per_sm = 0;
  double fraction = 0;
  OccupancyLimit limit{};  // the first, where several allow the same number of blocks
};

// Assumes that the kernel may use all of an SM's shared memory, and that barriers do not limit it: no
// recording states either. Empty where the device's limits or the kernel's registers are not known, or no
// block fits.
std::optional<Occupancy> theoretical_occupancy(const LaunchConfig& launch, const Device& device);

}  // namespace tcwatch
