// Modules, kernels and launches. A CUfunction, a CUkernel and a cudaKernel_t are all a Kernel.
#include <cupti_driver_cbid.h>
#include <vector_types.h>

#include <algorithm>
#include <array>
#include <span>
#include <tuple>

#include "base/error.hpp"
#include "base/files.hpp"
#include "dryrun/device/api/entry.hpp"
#include "dryrun/device/model/tracing.hpp"
#include "dryrun/device/model/work.hpp"

namespace tcwatch::dryrun {
namespace {

constexpr std::size_t kLargestModuleFile = std::size_t{1} << 30;

// The shapes of the <<<...>>> launches whose arguments this thread is evaluating.
struct PendingLaunches {
  std::array<LaunchShape, 16> shapes;
  std::size_t count = 0;
};
thread_local PendingLaunches pending;

int blocks_per_sm(const Kernel& kernel, int threads, std::size_t dynamic_shared) {
  const gpus::Limits& limits = *machine().limits;
  const auto fitting = [](std::size_t room, std::size_t each) {
    return room / std::max<std::size_t>(each, 1);
  };
  const std::size_t shared =
      dynamic_shared + kernel.layout.static_shared_bytes + limits.reserved_shared_per_block;
  return static_cast<int>(
      std::min({static_cast<std::size_t>(limits.max_blocks_per_sm),
                fitting(limits.max_threads_per_sm, threads), fitting(limits.shared_per_sm, shared),
                fitting(limits.registers_per_sm, std::size_t{1} * kernel.layout.registers * threads)}));
}

int attribute_of(const Kernel& kernel, int attribute) {
  constexpr int kWarp = 32;
  const gpus::Limits& limits = *machine().limits;
  const KernelLayout& layout = kernel.layout;
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return std::min(limits.max_threads_per_block,
                      limits.registers_per_sm / std::max(layout.registers, 1) / kWarp * kWarp);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      return layout.static_shared_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      return layout.registers;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
      return kernel.module->architecture();
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return limits.shared_per_block_optin - layout.static_shared_bytes;
    default:
      return 0;
  }
}

cudaError_t ask_kernel(const void* function, auto* result, const auto& question) {
  Kernel* kernel = nullptr;
  return answer(find_kernel(function, &kernel), result, [&] { return question(*kernel); });
}

cudaError_t load_module(void* result, const void* image) {
  if (const auto status = start_device(); status != cudaSuccess) return status;
  if (result == nullptr || image == nullptr) return cudaErrorInvalidValue;
  auto module = std::make_unique<Module>(image);
  // CUPTI's header for these parameters would bring the runtime's prototypes, which this file must not see.
  const std::array<const void*, 2> parameters{result, image};
  const tracing::DriverCall call(CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData, "cuModuleLoadData", &parameters);
  *static_cast<Module**>(result) = nullptr;
  if (const auto status = module->load(); status != cudaSuccess) return status;
  *static_cast<Module**>(result) = module.release();
  return cudaSuccess;
}

}  // namespace

TCWATCH_EXPORT Module* __cudaRegisterFatBinary(void* wrapper) {
  return new Module(wrapper);
}

TCWATCH_EXPORT void __cudaRegisterFunction(Module* module, const char* host_function,
                                           char* /*device_function*/, const char* name) {
  register_kernel(host_function, module, name);
}

TCWATCH_EXPORT char __cudaInitModule(Module* /*module*/) {
  return 1;
}

TCWATCH_EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes,
                                                    cudaStream_t stream) {
  if (pending.count == pending.shapes.size()) return runtime_result(cudaErrorInvalidConfiguration);
  pending.shapes[pending.count++] = {grid, block, shared_bytes, stream};
  return cudaSuccess;
}

TCWATCH_EXPORT cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes,
                                                      cudaStream_t* stream) {
  if (pending.count == 0) return runtime_result(cudaErrorMissingConfiguration);
  const LaunchShape& shape = pending.shapes[--pending.count];
  std::tie(*grid, *block, *shared_bytes, *stream) =
      std::tie(shape.grid, shape.block, shape.shared_bytes, shape.stream);
  return cudaSuccess;
}

// The host function's address serves as a handle, so that a module that cannot load fails at the launch.
TCWATCH_EXPORT cudaError_t cudaGetKernel(const void** kernel, const void* function) {
  return answer(cudaSuccess, kernel, [&] { return function; });
}

TCWATCH_EXPORT cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                                            std::size_t shared_bytes, cudaStream_t stream) {
  return runtime_result(launch_kernel(function, {grid, block, shared_bytes, stream}, arguments));
}

TCWATCH_EXPORT cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                               void** arguments) {
  return cudaLaunchKernel(function, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes,
                          config->stream);
}

TCWATCH_EXPORT CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                       unsigned block_x, unsigned block_y, unsigned block_z,
                                       unsigned shared_bytes, CUstream stream, void** arguments,
                                       void** /*extra*/) {
  const LaunchShape shape{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream};
  const cudaError_t status = launch_kernel(function, shape, arguments);
  return status == cudaErrorInvalidConfiguration ? CUDA_ERROR_INVALID_VALUE : driver_result(status);
}

TCWATCH_EXPORT CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                                         void** extra) {
  return cuLaunchKernel(function, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
                        config->blockDimY, config->blockDimZ, config->sharedMemBytes, config->hStream,
                        arguments, extra);
}

TCWATCH_EXPORT CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return driver_result(load_module(module, image));
}

TCWATCH_EXPORT CUresult cuModuleLoad(CUmodule* module, const char* path) {
  try {
    return cuModuleLoadData(module, read_file(path, kLargestModuleFile).c_str());
  } catch (const Error&) {
    return CUDA_ERROR_FILE_NOT_FOUND;
  }
}

TCWATCH_EXPORT CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  if (function == nullptr || module == nullptr || name == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const std::array<const void*, 3> parameters{function, module, name};
  const tracing::DriverCall call(CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction, "cuModuleGetFunction",
                                 &parameters);
  *function = reinterpret_cast<CUfunction>(reinterpret_cast<Module*>(module)->kernel(name));
  return *function != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

TCWATCH_EXPORT CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  store(mode, CU_MODULE_LAZY_LOADING);
  return CUDA_SUCCESS;
}

TCWATCH_EXPORT cudaError_t cudaFuncGetName(const char** name, const void* function) {
  return ask_kernel(function, name, [](const Kernel& kernel) { return kernel.name.c_str(); });
}

TCWATCH_EXPORT CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return driver_result(
      ask_kernel(function, value, [&](const Kernel& kernel) { return attribute_of(kernel, attribute); }));
}

// The structure has had one size since CUDA 12.0.
TCWATCH_EXPORT cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  return ask_kernel(function, attributes, [](const Kernel& kernel) {
    return cudaFuncAttributes{
        .sharedSizeBytes = static_cast<std::size_t>(kernel.layout.static_shared_bytes),
        .maxThreadsPerBlock = attribute_of(kernel, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .numRegs = kernel.layout.registers,
        .ptxVersion = kernel.module->architecture(),
        .binaryVersion = kernel.module->architecture(),
        .maxDynamicSharedSizeBytes = attribute_of(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)};
  });
}

TCWATCH_EXPORT cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function,
                                                                         int threads,
                                                                         std::size_t shared_bytes) {
  return ask_kernel(function, blocks,
                    [&](const Kernel& kernel) { return blocks_per_sm(kernel, threads, shared_bytes); });
}

// The driver's and the runtime's launch configurations begin alike.
TCWATCH_EXPORT cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* function,
                                                          const cudaLaunchConfig_t* config) {
  unsigned cluster_size = 1;
  for (const cudaLaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    const auto& size = attribute.val.clusterDim;
    if (attribute.id == cudaLaunchAttributeClusterDimension)
      cluster_size = std::max(1U, size.x * size.y * size.z);
  }
  const auto threads = static_cast<int>(config->blockDim.x * config->blockDim.y * config->blockDim.z);
  return ask_kernel(function, clusters, [&](const Kernel& kernel) {
    return blocks_per_sm(kernel, threads, config->dynamicSmemBytes) * machine().gpu->sm_count / cluster_size;
  });
}

}  // namespace tcwatch::dryrun
