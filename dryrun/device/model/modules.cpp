#include "dryrun/device/model/modules.hpp"

#include <cupti_callbacks.h>

#include <atomic>
#include <unordered_map>

#include "base/error.hpp"
#include "dryrun/device/model/machine.hpp"
#include "dryrun/device/model/tracing.hpp"
#include "dryrun/device/process.hpp"
#include "sass/choice.hpp"
#include "sass/unpack/unpacker.hpp"

namespace tcwatch::dryrun {
namespace {

struct Registration {
  Module* module;
  const char* name;
  Kernel* kernel = nullptr;  // null until its first use
};

struct Registrations : std::unordered_map<const void*, Registration> {};

void report_module(std::string_view cubin) {
  static std::atomic<std::uint32_t> modules;
  CUpti_ModuleResourceData data{.moduleId = ++modules, .cubinSize = cubin.size(), .pCubin = cubin.data()};
  tracing::report_resource(CUPTI_CBID_RESOURCE_MODULE_LOADED, &data);
}

}  // namespace

cudaError_t Module::load() {
  std::call_once(loaded_, [this] {
    try {
      status_ = read_image();
    } catch (const Error& error) {
      refuse_once(formatted("a CUDA module cannot be read: {}", error.what()));
      status_ = cudaErrorInvalidKernelImage;
    }
  });
  return status_;
}

cudaError_t Module::read_image() {
  const gpus::Gpu& gpu = *machine().gpu;
  const auto images = sass::module_images(sass::module_at(image_));
  const sass::Choice choice = sass::choose_image(images, gpu.capability);
  if (choice.fit == sass::Fit::nothing) {
    refuse_once(
        formatted("the program holds kernels that were not built for a {} (sm_{}); they fail there too",
                  gpu.name, gpu.capability));
    return cudaErrorNoKernelImageForDevice;
  }
  architecture_ = choice.image->architecture.sm;
  if (choice.fit == sass::Fit::ptx) {
    warn_once(formatted(
        "some kernels come only as PTX for sm_{}, which takes a driver to compile; they are judged by "
        "their names",
        gpu.capability));
    return cudaSuccess;
  }
  sass::Unpacker unpacker;
  const std::string_view cubin = unpacker.unpack(*choice.image);
  layouts_ = read_layouts(cubin);
  report_module(cubin);
  return cudaSuccess;
}

Kernel* Module::kernel(const std::string& name) {
  const auto lock = lock_device();
  if (const auto known = kernels_.find(name); known != kernels_.end()) return &known->second;
  if (!layouts_.empty() && !layouts_.contains(name)) return nullptr;
  const KernelLayout layout = layouts_.empty() ? KernelLayout{} : layouts_.at(name);
  Kernel* kernel = &kernels_.emplace(name, Kernel{this, name, layout}).first->second;
  global_state<Registrations>()[kernel] = {this, kernel->name.c_str(), kernel};
  return kernel;
}

void register_kernel(const void* host_function, Module* module, const char* name) {
  const auto lock = lock_device();
  global_state<Registrations>()[host_function] = {module, name};
}

cudaError_t find_kernel(const void* function, Kernel** kernel) {
  if (const auto status = start_device(); status != cudaSuccess) return status;
  auto lock = lock_device();
  const auto found = global_state<Registrations>().find(function);
  if (found == global_state<Registrations>().end()) return cudaErrorInvalidDeviceFunction;
  Registration& registration = found->second;
  if (registration.kernel == nullptr) {
    lock.unlock();
    if (const auto status = registration.module->load(); status != cudaSuccess) return status;
    lock.lock();
    registration.kernel = registration.module->kernel(registration.name);
  }
  *kernel = registration.kernel;
  return *kernel != nullptr ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

}  // namespace tcwatch::dryrun
