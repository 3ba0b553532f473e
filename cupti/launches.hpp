// CUPTI's callbacks for launches, stream captures and modules. They run on the job's threads, inside CUDA's
// own functions, where no CUDA call is allowed.
#pragma once

#include "cupti/graph_calls.hpp"
#include "cupti/windows.hpp"

namespace tcwatch::cupti {

class Launches {
 public:
  explicit Launches(const Library& library) : library_(library) {}

  void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& data);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data);

  Timings& timings() { return timings_; }
  Windows& windows() { return windows_; }
  Listener& listener() { return listener_; }

 private:
  void begin_launch(Role role, const CUpti_CallbackData& data);
  live::KernelCounter& counter_for(const KernelLaunch& kernel);
  void end_launch(Role role, const CUpti_CallbackData& data);
  void take_back_launch();
  void begin_replay(const CUpti_CallbackData& data);
  void end_replay(const CUpti_CallbackData& data);
  void on_other_call(Role role, const CUpti_CallbackData& data);
  void on_handle(Role role, const CUpti_CallbackData& data);
  void bind_loaded_module(std::uint64_t handle);
  int device_of(const CUpti_CallbackData& data);

  const Library& library_;
  Kernels kernels_;
  Graphs graphs_;
  GraphCalls graph_calls_{library_, graphs_, kernels_};
  Timings timings_{library_, graphs_, kernels_};
  Listener listener_{library_, windows_};
  Windows windows_{library_, timings_, listener_};
};

}  // namespace tcwatch::cupti
