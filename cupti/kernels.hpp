// Finds the counter of a kernel, and gives a name to one that was launched by its handle alone.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "capture/live/thread_counters.hpp"
#include "cupti/handles.hpp"
#include "cupti/modules.hpp"

namespace tcwatch::cupti {

// What a launch, or a graph's node, says of its kernel.
struct KernelLaunch {
  std::string_view name;
  std::uint64_t handle = 0;  // a CUfunction or CUkernel, else the node's id
  std::optional<LaunchConfig> config;
  int device = 0;  // as CUPTI knows it, and so as its modules are filed
};

// From any of CUDA's structures that hold a launch's sizes. Only an activity record tells the registers and
// the static shared memory.
template <class Sizes>
LaunchConfig config_from(const Sizes& s) {
  return {{s.gridDimX, s.gridDimY, s.gridDimZ}, {s.blockDimX, s.blockDimY, s.blockDimZ}, 0, s.sharedMemBytes};
}

// The library call that this thread is inside, else its operator, else only the device.
live::Owner current_owner(int device);

// Thread-safe. Finding a known counter takes no lock.
class Kernels {
 public:
  live::KernelCounter& counter(live::ThreadCounters& counters, live::Owner owner, const KernelLaunch& launch);
  // Does nothing for a counter that has a name.
  void name(live::Writer& writer, live::KernelCounter& counter, std::string_view name,
            std::uint64_t handle = 0);

  Handles& handles() { return handles_; }
  void load_module(int device, std::uint32_t module, std::string_view cubin);
  void unload_module(int device, std::uint32_t module);
  void bind_module(std::uint64_t handle, int device, std::uint32_t module);

 private:
  unsigned kind_of(const KernelLaunch& launch);
  unsigned remembered_kind_of(const KernelLaunch& launch, live::Digest name);
  void store_code(live::Writer& writer, const live::KernelCounter& counter, const KernelLaunch& launch);

  Modules modules_;
  Handles handles_;
  std::atomic<std::uint32_t> unloads_ = 0;  // after one, a handle may come back as another kernel's
  std::atomic<std::uint32_t> changes_ = 0;  // to the modules
};

}  // namespace tcwatch::cupti
