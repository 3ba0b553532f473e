// CUPTI's callbacks for launches, modules and graphs. They run on the host's threads, inside CUDA's own
// functions, where no CUDA call is allowed.
#pragma once

#include <atomic>

#include "cupti/timings.hpp"

namespace tcwatch::cupti {

class Launches {
 public:
  explicit Launches(const Library& library) : library_(library) {}

  // Returns the status of the one callback without which nothing is seen.
  int enable_callbacks(CUpti_SubscriberHandle subscriber) const;
  void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& data);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data);

  Timings& timings() { return timings_; }
  // Whether activity records are coming. Without them, a graph's launches are counted from its nodes.
  bool timed() const { return timed_.load(std::memory_order_relaxed); }
  void set_timed(bool timed) { timed_ = timed; }

 private:
  void begin_launch(CUpti_CallbackId id, const CUpti_CallbackData& data);
  void take_back_launch();
  void on_graph_call(CUpti_CallbackId id, const CUpti_CallbackData& data);
  void on_graph_node(CUpti_CallbackId id, CUcontext context, const CUpti_GraphData& data);
  Charge charge_for_new_node(CUcontext context);
  void count_replay(CUgraphExec executable);

  const Library& library_;
  std::atomic<bool> timed_ = false;
  Modules modules_;
  Graphs graphs_;
  Timings timings_{library_, graphs_, modules_};
};

}  // namespace tcwatch::cupti
