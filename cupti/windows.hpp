// Switches CUPTI's kernel records on and off as the schedule says, and flushes them. After the start, each
// such call is made on a thread of the shim's, outside any callback, while no stream is capturing. The job's
// thread waits for it only briefly, so the job goes on even if CUPTI blocks.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>

#include "capture/live/counter.hpp"
#include "cupti/driver.hpp"
#include "cupti/listener.hpp"
#include "cupti/schedule.hpp"
#include "cupti/stream_captures.hpp"
#include "cupti/timings.hpp"
#include "cupti/tracer.hpp"

namespace tcwatch::cupti {

// While one lives, a CUPTI function that reaches the shim's hooks on this thread was called by CUPTI itself
// on the shim's behalf, and not by a profiler.
class OwnCalls {
 public:
  OwnCalls() { ++depth_; }
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;
  ~OwnCalls() { --depth_; }
  static bool on_this_thread() { return depth_ > 0; }

 private:
  static inline constinit thread_local int depth_ = 0;
};

// Counts up through off, opening, on and closing, and round again.
struct WindowPhase {
  std::uint32_t count = 0;
  bool may_record() const { return count % 4 != 0; }
  bool records() const { return count % 4 == 2; }
  std::uint32_t latest_window() const { return (count + 3) / 4; }
  bool operator==(const WindowPhase&) const = default;
};

// Thread-safe. Between edges, a launch takes no lock in here.
class Windows {
 public:
  Windows(const Library& library, Timings& timings, Listener& listener)
      : library_(library), timings_(timings), listener_(listener) {}

  // Returns the level that is in effect, and warns if that is less than `asked`.
  host::Trace start(host::Trace asked, CUpti_BuffersCallbackRequestFunc request,
                    CUpti_BuffersCallbackCompleteFunc complete);

  // For a kernel or graph that has no record yet, and has now been launched this often.
  void ask_for_window(const live::LaunchHistory& history, std::uint64_t launches, std::uint32_t correlation) {
    const bool record_on_its_way = live::load(history.window) == phase().latest_window();
    if (launches >= launches_for_extra_window_.load(std::memory_order_relaxed) && !record_on_its_way)
      request_edge(correlation, true);
  }
  // To be read at a launch's entry, and given to launched() at its exit.
  WindowPhase phase() const { return {phase_.load(std::memory_order_acquire)}; }
  void launched(live::LaunchHistory& history, std::uint64_t kernels, WindowPhase at_entry,
                std::uint32_t correlation);

  // How many launches each one now stands for.
  std::uint64_t weight() const { return weight_.load(std::memory_order_relaxed); }
  bool is_between_windows() const {
    return sampling_ && !phase().may_record() && !edge_requested_ && !captures_.any();
  }
  // For launches that no callback announced. True if the next that one does will open a window.
  bool is_due_after(std::uint64_t launches) { return timings_.count_launched(launches) >= next_edge_; }

  StreamCaptures& captures() { return captures_; }
  Contexts& contexts() { return contexts_; }

  // On a thread of the shim's.
  void flush(Flush how);
  // From a callback: records are lost with their context.
  void flush_before_context_ends();
  // Leaves CUPTI's records to a profiler. Returns whether kernels were being timed.
  bool hand_over();
  // CUPTI has shut itself down, and must not be called again.
  void abandon();

 private:
  int start_records(bool sampled);
  void request_edge(std::uint32_t correlation, bool for_untimed_kernel);
  void change_window(std::uint32_t correlation, bool for_untimed_kernel);
  void open_window(std::uint32_t correlation);
  void close_window();
  int switch_records(bool on);
  void stop_after_error(int status);
  void stop_edges();
  void flush_records(Flush how);

  const Library& library_;
  Timings& timings_;
  Listener& listener_;
  StreamCaptures captures_;
  Contexts contexts_;
  Schedule schedule_;  // under captures_.hold_off()

  std::atomic<bool> has_buffers_ = false;  // CUPTI holds our buffer callbacks
  std::atomic<bool> timing_ = false, sampling_ = false;
  std::atomic<bool> edge_requested_ = false;
  std::atomic<std::uint32_t> phase_ = 0;
  std::atomic<std::uint64_t> next_edge_ = Schedule::kNever, launches_for_extra_window_ = Schedule::kNever;
  std::atomic<std::uint64_t> step_ = 0, weight_ = 1;
};

}  // namespace tcwatch::cupti
