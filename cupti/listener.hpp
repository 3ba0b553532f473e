// Which of CUPTI's callbacks are on. Even an empty one makes a launch 4% dearer, so between windows those for
// kernels are paused, and they resume for whatever is new.
//
// The library calls are the clock meanwhile. Each launch that is heard follows a call: the one that it is in,
// or else the latest. A reader gives the unheard calls of an operation the followers of its heard ones. So a
// pause begins only with a call, and ends when calls stop coming.
#pragma once

#include <atomic>
#include <mutex>

#include "capture/live/session.hpp"
#include "cupti/driver_calls.hpp"
#include "cupti/library.hpp"
#include "cupti/tracer.hpp"

namespace tcwatch::cupti {

class Windows;

// Thread-safe, also inside a callback.
class Listener {
 public:
  Listener(const Library& library, Windows& windows) : library_(library), windows_(windows) {}

  // Returns the status of the one callback without which nothing is seen.
  int start(CUpti_SubscriberHandle subscriber);
  void allow_pauses();
  void end_pauses();
  // Before CUPTI is given up. False if it was not listening.
  bool stop();

  // There is no pause for the next so many launches.
  void resume(std::int64_t launches = kLaunchesAfterNews);
  // cuBLAS asks for a kernel's function at every launch, so that is heard only while the answers are new.
  void hear_kernel_functions(bool on);

  // Only from the thread that is making the call or the launch.
  void begin_call(live::CallCounter& counter);
  void end_heard_call(live::CallCounter& counter, bool ran);
  void count_unheard_calls(std::uint64_t calls);
  void count_launch(const live::KernelCounter& counter);

 private:
  static constexpr std::int64_t kLaunchesAfterNews = 256;

  int enable(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool on) const;
  int enable_launches(bool on) const;
  bool may_pause() const;
  bool pause();
  void watch_for_silence();

  const Library& library_;
  Windows& windows_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::mutex mutex_;  // CUPTI wants one such call at a time
  std::atomic<bool> kernel_functions_ = false, watching_ = false;
  std::atomic<std::int64_t> launches_before_pause_ = 0;
  std::atomic<int> first_calls_ = 0;  // of new operations, and not yet returned
  std::atomic<const live::CallCounter*> lead_ = nullptr;
  std::atomic<std::uint64_t> heard_calls_ = 0, followers_ = 0;
};

}  // namespace tcwatch::cupti
