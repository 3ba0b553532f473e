// The shim's state in this process. It is never destroyed, since hooks may be called until the very end; a
// forked child abandons its parent's and starts its own.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "capture/host/isolation.hpp"
#include "capture/host/settings.hpp"
#include "capture/host/stack.hpp"
#include "capture/live/thread_counters.hpp"

namespace tcwatch::live {

// The codes of the warnings that the recording side gives. Each is given once.
TCWATCH_ENUM(Notice, output_failed, bad_variable, library_missing, internal_error, no_cupti, cupti_error,
             stepped_aside, forked, timing_off, too_many_regions, unreadable_python)

// Names a file to which each process adds the path of its capture, so that a test finds its children's work.
inline constexpr const char* kCaptureListVariable = "TCWATCH_CAPTURE_LIST";

class Session {
 public:
  static Session& get();
  static Session* existing();
  // `start` runs once in each process, when it first does GPU work.
  static void on_recording(void (*start)(Recorder&));

  const host::Settings& settings() const { return settings_; }
  bool dry_run() const { return dry_run_; }

  // False with TCWATCH_TRACE=off, and if there was no memory for the capture.
  bool enabled() const { return enabled_; }

  // The first use makes the capture. Until then the process leaves no file, thread or output.
  Recorder& recorder();
  Recorder* existing_recorder() const { return recorder_; }
  void when_recording(std::function<void(Recorder&)> action);

  // Notes it in the capture and prints it, both only if the process does GPU work.
  void warn(Notice notice, std::string message);
  // Only prints it. TCWATCH_QUIET hides no fault that a user could otherwise miss.
  void print(Notice notice, std::string_view message);
  // Replaces a file in the output folder. A failure gives one warning.
  bool save(const std::string& path, std::string_view content);

 private:
  Session();
  static void after_fork();
  Recorder* open_capture();

  host::Settings settings_;
  std::map<std::string, std::string> labels_;
  bool dry_run_;
  std::atomic<bool> enabled_ = settings_.trace != host::Trace::off;
  std::atomic<Recorder*> recorder_ = nullptr;
  EnumArray<Notice, std::atomic<bool>> warned_{}, printed_{};
  std::mutex mutex_;
  bool opening_tried_ = false;
  std::vector<std::function<void(Recorder&)>> waiting_;
};

struct ThreadState {
  ThreadCounters* counters;
  bool in_call;                  // calls that the library makes inside another count as part of that
  CallCounter* call;             // null if the current call is not being recorded
  capture::CallsRecord* record;  // that of `call`
  bool captured;                 // the current call has put a kernel into a CUDA graph
  bool unheard;                  // the current call began while launch callbacks were paused
  bool trial;                    // it was beneath an autotuner when last seen; see trials.hpp
  Id framework_operator;         // the description of the one that it is in, or 0
  // The outermost operator that it is in, which takes the launches that no call does.
  Stored<capture::OperatorRecord> around;
  std::uint32_t launches_around;
};
inline constinit thread_local ThreadState this_thread{};

ThreadCounters& acquire_thread_counters();
inline ThreadCounters& thread_counters() {
  return this_thread.counters != nullptr ? *this_thread.counters : acquire_thread_counters();
}

void report_internal_error(const std::exception& error) noexcept;

// All that the shim does goes through here, apart from counting a repeated call. No exception escapes.
template <class Work>
void guarded(Work&& work) {
  const host::Isolated isolated;
  host::with_enough_stack([&] {
    try {
      work();
    } catch (const std::exception& error) {
      report_internal_error(error);
    }
  });
}

}  // namespace tcwatch::live
