// One process's capture: what all its threads share. Nothing here is on the path of a repeated call.
#pragma once

#include <sys/stat.h>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "capture/live/annotations.hpp"
#include "capture/live/writer.hpp"

namespace tcwatch::live {

// Past these caps, new operations are pooled (see pools.hpp), and new kernels share one name.
inline constexpr std::size_t kMostOps = 20'000, kMostPools = 5'000;
inline constexpr std::size_t kMostCaptureBytes = std::size_t{32} * 1024 * 1024;

class ThreadCounters;

class Recorder {
 public:
  // `path` is the capture's, in the output folder.
  Recorder(std::string path, bool dry_run);

  const std::string& path() const { return path_; }
  // For _exit: saves the capture at path(), and then removes the live file. Safe in a signal handler.
  void move_to_output() const;

  Writer& writer() { return writer_; }
  Annotations& annotations() { return annotations_; }
  bool out_of_room() const { return writer_.length() >= kMostCaptureBytes + annotations_.bytes(); }

  // The first two are empty past their caps.
  std::optional<Id> op(std::string_view api, const capture::Call& call, Id framework_operator);
  std::optional<Id> pool(std::string_view api, const capture::Call& call);
  Id shapeless_pool(std::string_view api, const capture::Call& call);

  // Start-up ends with the first matrix call.
  void end_start_up();
  bool has_started() const { return steps() != nullptr; }
  capture::StepsRecord* steps() const { return steps_.load(std::memory_order_acquire); }

  // Walks the calling thread's stack. Beneath an autotuner it stores nothing, and returns false.
  bool sample_call_site(Id subject, Id counters, const Region* region);
  void note_library(const std::string& name, const std::string& version);

  void note_device(int ordinal);
  // Offers `describe` each device that is in use and for which it has not yet returned true.
  void describe_devices(const std::function<bool(int ordinal)>& describe);

  // A later thread reuses an ended thread's counters, so that short-lived threads do not grow the capture.
  ThreadCounters* acquire_counters();
  void release_counters(ThreadCounters* counters);

 private:
  struct OpTable {
    std::size_t most;
    std::atomic<bool> full = false;  // after which `ids` is only read
    DigestTable<Id> ids;
  };

  // `like` tells operations apart, and `call` is stored for a new one.
  std::optional<Id> intern(OpTable& table, std::string_view api, const capture::Call& like,
                           const capture::Call& call, Id framework_operator = 0);
  void note_framework();

  std::string path_, folder_, temporary_path_;
  struct stat folder_status_{};  // when the capture was made
  Writer writer_;
  Annotations annotations_{writer_};
  std::atomic<bool> framework_noted_ = false;
  std::atomic<capture::StepsRecord*> steps_ = nullptr;

  std::mutex mutex_;
  OpTable ops_{kMostOps}, pools_{kMostPools}, shapeless_pools_{SIZE_MAX};
  std::map<std::pair<Id, const Region*>, std::vector<Digest>> sites_;
  std::map<int, bool> described_;
  std::vector<ThreadCounters*> all_counters_, idle_counters_;
};

}  // namespace tcwatch::live
