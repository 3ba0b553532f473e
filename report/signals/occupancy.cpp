#include "report/signals/occupancy.hpp"

#include <algorithm>
#include <limits>

#include "gpus/catalogue.hpp"

namespace tcwatch {
namespace {

using Count = std::int64_t;

constexpr Count kWarpSize = 32;
constexpr Count kRegisterUnit = 256;  // a warp's registers are allocated in these
constexpr Count kMaxRegistersPerThread = 256;
constexpr Count kUnlimited = std::numeric_limits<Count>::max();

Count round_up(Count value, Count unit) {
  return (value + unit - 1) / unit * unit;
}

// What the recording states, and the catalogue for the rest.
std::optional<gpus::Limits> limits_for(const Device& device) {
  const gpus::Gpu* gpu = device.capability == 0 ? gpus::identify(device.name) : nullptr;
  const gpus::Limits* listed = gpus::limits_of(gpu != nullptr ? gpu->capability : device.capability);
  if (listed == nullptr) return std::nullopt;
  gpus::Limits limits = *listed;
  if (device.max_threads_per_sm > 0) limits.max_threads_per_sm = device.max_threads_per_sm;
  if (device.registers_per_sm > 0) limits.registers_per_sm = device.registers_per_sm;
  if (device.shared_per_sm > 0) limits.shared_per_sm = device.shared_per_sm;
  return limits;
}

// A warp takes its registers from one of the SM's partitions.
Count blocks_by_registers(Count registers_per_thread, Count warps_per_block, const gpus::Limits& limits) {
  const Count partitions = limits.capability == 60 ? 2 : 4;
  const Count per_warp = round_up(registers_per_thread * kWarpSize, kRegisterUnit);
  return limits.registers_per_sm / partitions / per_warp * partitions / warps_per_block;
}

Count blocks_by_shared_memory(Count bytes, const gpus::Limits& limits) {
  const Count per_block =
      round_up(bytes + limits.reserved_shared_per_block, limits.capability < 80 ? 256 : 128);
  return per_block == 0 ? kUnlimited : limits.shared_per_sm / per_block;
}

}  // namespace

std::optional<Occupancy> theoretical_occupancy(const LaunchConfig& launch, const Device& device) {
  const auto limits = limits_for(device);
  const double threads = 1.0 * launch.block[0] * launch.block[1] * launch.block[2];
  const Count registers = launch.registers_per_thread;
  if (!limits || threads == 0 || threads > limits->max_threads_per_block) return std::nullopt;
  if (registers == 0 || registers > kMaxRegistersPerThread) return std::nullopt;

  const Count warps = round_up(static_cast<Count>(threads), kWarpSize) / kWarpSize;
  const Count max_warps = limits->max_threads_per_sm / kWarpSize;
  // In the order of OccupancyLimit.
  const std::array<Count, 4> blocks = {max_warps / warps, blocks_by_registers(registers, warps, *limits),
                                       blocks_by_shared_memory(launch.shared_bytes, *limits),
                                       limits->max_blocks_per_sm};
  const auto* fewest = std::ranges::min_element(blocks);
  if (*fewest == 0) return std::nullopt;
  return Occupancy{.blocks_per_sm = static_cast<int>(*fewest),
                   .fraction = static_cast<double>(*fewest * warps) / static_cast<double>(max_warps),
                   .limit = static_cast<OccupancyLimit>(fewest - blocks.begin())};
}

}  // namespace tcwatch
