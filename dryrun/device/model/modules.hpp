// The program's machine code: the modules that it registers or loads, and their kernels.
#pragma once

#include <driver_types.h>

#include <map>
#include <mutex>
#include <string>

#include "dryrun/device/model/kernel_layout.hpp"

namespace tcwatch::dryrun {

class Module;

// Kernels and modules are never freed, since records in a tool's buffers point to their names.
struct Kernel {
  Module* module;
  std::string name;
  KernelLayout layout;
};

class Module {
 public:
  // `image` is a cubin, a fatbin, the compiler's wrapper of a fatbin, or PTX. It must last until load().
  explicit Module(const void* image) : image_(image) {}

  // Picks the described GPU's code and reports it to the tool, once. Fails if that GPU could run none of it.
  cudaError_t load();

  // Null if the module is known to have no such kernel. Call load() first.
  Kernel* kernel(const std::string& name);

  int architecture() const { return architecture_; }

 private:
  cudaError_t read_image();

  const void* image_;
  std::once_flag loaded_;
  cudaError_t status_ = cudaSuccess;
  int architecture_ = 0;
  std::map<std::string, KernelLayout> layouts_;  // empty when there is only PTX
  std::map<std::string, Kernel> kernels_;
};

// __cudaRegisterFunction maps the address of a host stub to each kernel.
void register_kernel(const void* host_function, Module* module, const char* name);

// `function` is such an address, or a Kernel. Loads its module at first use, as the driver does.
cudaError_t find_kernel(const void* function, Kernel** kernel);

}  // namespace tcwatch::dryrun
