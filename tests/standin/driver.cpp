#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <mutex>

#include "tests/standin/model.hpp"

namespace standin {
namespace {

std::array<char, 2> contexts;
thread_local int device_of_this_thread = 0;
std::atomic<unsigned> last_module = 0;
std::map<std::string, Kernel> defined;
std::map<std::pair<CUmodule, std::string>, Kernel> functions;

void inject() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  void* tool = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
  if (tool != nullptr) reinterpret_cast<int (*)()>(dlsym(tool, "InitializeInjection"))();
}

CUfunction look_up(const char* name) {
  struct Known {
    char kernel, function;
  };
  static thread_local auto& looked_up = *new std::map<std::string, Known>;  // exit handlers launch too
  const auto succeed = [](std::uint32_t) { return CUDA_SUCCESS; };
  const auto [entry, is_new] = looked_up.try_emplace(name);
  auto* kernel = reinterpret_cast<CUkernel>(&entry->second.kernel);
  auto* function = reinterpret_cast<CUfunction>(&entry->second.function);
  const cuLibraryGetKernel_params by_name{&kernel, reinterpret_cast<CUlibrary>(&defined), name};
  if (is_new) traced(CUPTI_DRIVER_TRACE_CBID_cuLibraryGetKernel, &by_name, nullptr, succeed);
  if (!in_library_call) return reinterpret_cast<CUfunction>(kernel);
  const cuKernelGetFunction_params by_kernel{&function, kernel};
  traced(CUPTI_DRIVER_TRACE_CBID_cuKernelGetFunction, &by_kernel, nullptr, succeed);
  return function;
}

void launch(const Kernel& kernel, CUfunction function) {
  const auto body = [&](std::uint32_t correlation) {
    if ((kernel.quirks & kStandinFails) != 0) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    if (!capture(kernel)) run(kernel, correlation);
    return CUDA_SUCCESS;
  };
  const char* symbol = (kernel.quirks & kStandinUnnamed) != 0 ? nullptr : kernel.name.c_str();
  const CUlaunchConfig config{kernel.grid_x(), 2, 1, 128, 1, 1, 1024};
  const cuLaunchKernelEx_params extended{&config, function};
  const cuLaunchKernel_params plain{function, kernel.grid_x(), 2, 1, 128, 1, 1, 1024};
  if ((kernel.quirks & kStandinExtended) != 0) {
    traced(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, &extended, symbol, body);
  } else {
    traced(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &plain, symbol, body);
  }
}

}  // namespace

const Kernel& kernel_of(CUfunction function) {
  return *reinterpret_cast<const Kernel*>(function);
}

int current_device() {
  return device_of_this_thread;
}

CUcontext context_of(int device) {
  return reinterpret_cast<CUcontext>(&contexts.at(device));
}

int device_of(CUcontext context) {
  return static_cast<int>(reinterpret_cast<char*>(context) - contexts.data());
}

}  // namespace standin

using namespace standin;

void standin_set_device(int device) {
  device_of_this_thread = device;
}

unsigned standin_load(const char* cubin_path) {
  cuInit(0);
  std::string cubin;
  if (cubin_path != nullptr) {
    std::ifstream file(cubin_path, std::ios::binary);
    cubin.assign(std::istreambuf_iterator<char>(file), {});
  }
  CUpti_ModuleResourceData module{++last_module, cubin.size(), cubin.empty() ? nullptr : cubin.data()};
  resource_event(CUPTI_CBID_RESOURCE_MODULE_LOADED, &module);
  std::ranges::fill(cubin, '\0');  // it dies with the callback
  return module.moduleId;
}

void standin_unload(unsigned module) {
  CUpti_ModuleResourceData data{module, 0, nullptr};
  resource_event(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, &data);
}

void standin_launch(const char* name, std::uint64_t duration_ns, unsigned quirks) {
  cuInit(0);
  launch({name, duration_ns, quirks}, (quirks & kStandinUnnamed) != 0 ? nullptr : look_up(name));
}

void standin_launch_function(CUfunction function) {
  launch(kernel_of(function), function);
}

void standin_launch_many(const char* name, std::uint64_t duration_ns, unsigned quirks, std::uint64_t times) {
  for (std::uint64_t i = 0; i < times; ++i) standin_launch(name, duration_ns, quirks);
}

void standin_define(const char* name, std::uint64_t duration_ns) {
  defined[name] = {name, duration_ns};
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  const cuModuleLoad_params parameters{module, path};
  return traced(CUPTI_DRIVER_TRACE_CBID_cuModuleLoad, &parameters, nullptr, [&](std::uint32_t) {
    // Without a path it stands for one that loads lazily.
    *module = reinterpret_cast<CUmodule>(std::uintptr_t{*path != 0 ? standin_load(path) : 0x9900} << 8);
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const cuModuleGetFunction_params parameters{function, module, name};
  return traced(CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction, &parameters, nullptr, [&](std::uint32_t) {
    if (!defined.contains(name)) return CUDA_ERROR_NOT_FOUND;
    *function = reinterpret_cast<CUfunction>(&(functions[{module, name}] = defined[name]));
    return CUDA_SUCCESS;
  });
}

CUresult cuInit(unsigned /*flags*/) {
  enter_cuda();
  if (has_fault("no_driver")) return CUDA_ERROR_NO_DEVICE;
  static std::once_flag once;
  std::call_once(once, inject);
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = has_fault("old_driver") ? 12040 : 13000;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  enter_cuda();
  *device = current_device();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice /*device*/) {
  enter_cuda();
  std::snprintf(name, size, "NVIDIA H100 80GB HBM3");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  enter_cuda();
  for (int i = 0; i < 16; ++i) uuid->bytes[i] = static_cast<char>(16 * device + i);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  enter_cuda();
  // clang-format off
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 132; break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: *value = 2048; break;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: *value = 65536; break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: *value = 233472; break;
    default: return CUDA_ERROR_INVALID_VALUE;
  }
  // clang-format on
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  enter_cuda();
  *count = static_cast<int>(contexts.size());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  enter_cuda();
  *device = ordinal;
  return ordinal >= 0 && ordinal < std::ssize(contexts) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  enter_cuda();
  *context = context_of(device);
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  enter_cuda();
  device_of_this_thread = device_of(context);
  return CUDA_SUCCESS;
}

// Nothing is mapped there, so a client that reads device memory crashes.
CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  enter_cuda();
  static std::atomic<CUdeviceptr> next = CUdeviceptr{1} << 60;
  *address = next.fetch_add((bytes + 255) / 256 * 256);
  return CUDA_SUCCESS;
}

CUresult cuMemsetD8(CUdeviceptr /*address*/, unsigned char /*value*/, size_t /*bytes*/) {
  enter_cuda();
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  enter_cuda();
  *stream = reinterpret_cast<CUstream>(&last_module);
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream /*stream*/) {
  enter_cuda();
  wait_for_gpu();
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  if (any_stream_captures()) violation("waiting for the GPU invalidates a capture");
  return cuStreamSynchronize(nullptr);
}
