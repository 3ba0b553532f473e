#include "report/signals/occupancy.hpp"

#include <cuda.h>
#include <cuda_occupancy.h>

#include "gpus/catalogue.hpp"
#include "tests/support/catch.hpp"

using namespace tcwatch;

namespace {

cudaOccResult nvidias_answer(const gpus::Limits& limits, int threads, int registers, std::size_t shared) {
  cudaOccDeviceProp device;
  device.computeMajor = limits.capability / 10;
  device.computeMinor = limits.capability % 10;
  device.maxThreadsPerBlock = limits.max_threads_per_block;
  device.maxThreadsPerMultiprocessor = limits.max_threads_per_sm;
  device.regsPerBlock = device.regsPerMultiprocessor = limits.registers_per_sm;
  device.warpSize = 32;
  device.numSms = 1;
  device.sharedMemPerBlock = limits.shared_per_block;
  device.sharedMemPerMultiprocessor = limits.shared_per_sm;
  device.sharedMemPerBlockOptin = limits.shared_per_block_optin;
  device.reservedSharedMemPerBlock = limits.reserved_shared_per_block;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = limits.max_threads_per_block;
  kernel.numRegs = registers;
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = shared;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  const cudaOccError status =
      cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, shared);
  if (status != CUDA_OCC_SUCCESS) FAIL("cuda_occupancy.h refused the launch");
  return result;
}

void compare(const gpus::Limits& limits, std::uint32_t threads, std::uint32_t registers,
             std::uint32_t shared) {
  constexpr unsigned kFlags[] = {OCC_LIMIT_WARPS, OCC_LIMIT_REGISTERS, OCC_LIMIT_SHARED_MEMORY,
                                 OCC_LIMIT_BLOCKS};
  const cudaOccResult theirs =
      nvidias_answer(limits, static_cast<int>(threads), static_cast<int>(registers), shared);
  const auto ours = theoretical_occupancy({{1, 1, 1}, {threads, 1, 1}, registers, shared},
                                          {.capability = limits.capability});
  const bool same_blocks = (ours ? ours->blocks_per_sm : 0) == theirs.activeBlocksPerMultiprocessor;
  if (same_blocks && (!ours || (theirs.limitingFactors & kFlags[static_cast<int>(ours->limit)]) != 0)) return;
  FAIL("capability " << limits.capability << ", " << threads << " threads, " << registers << " registers, "
                     << shared << " bytes");
}

}  // namespace

TEST_CASE("occupancy is what cuda_occupancy.h gives, on every capability") {
  int launches = 0;
  for (int capability = 70; capability < 130; ++capability) {
    const gpus::Limits* limits = gpus::limits_of(capability);
    if (limits == nullptr || (capability == 107 && CUDA_VERSION < 13050)) continue;  // newer than the header
    for (const std::uint32_t threads :
         {1, 32, 33, 64, 96, 128, 160, 192, 256, 384, 512, 640, 768, 1000, 1024}) {
      for (std::uint32_t registers = 1; registers <= 255; registers += 7) {
        for (int shared = 0; shared <= limits->shared_per_block_optin; shared = shared * 3 / 2 + 129) {
          compare(*limits, threads, registers, shared);
          ++launches;
        }
      }
    }
  }
  CHECK(launches > 100'000);
}

TEST_CASE("occupancy is not guessed") {
  const LaunchConfig launch{{1, 1, 1}, {16, 16, 1}, 128, 0};
  CHECK(theoretical_occupancy(launch, {.capability = 80})->fraction == 0.25);
  CHECK(theoretical_occupancy(launch, {.name = "Tesla T4"})->fraction == 0.5);
  CHECK_FALSE(theoretical_occupancy(launch, {}));
  CHECK_FALSE(theoretical_occupancy({{1, 1, 1}, {256, 1, 1}, 0, 0}, {.capability = 80}));
  CHECK_FALSE(theoretical_occupancy({{1, 1, 1}, {1U << 31, 1U << 31, 4}, 32, 0}, {.capability = 80}));
}
