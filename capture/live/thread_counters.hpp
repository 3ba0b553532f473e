// One thread's counters. Finding and raising one takes no lock, no allocation and no system call.
#pragma once

#include <algorithm>
#include <bit>
#include <string_view>

#include "capture/live/recorder.hpp"
#include "capture/live/sampler.hpp"
#include "capture/live/shortcuts.hpp"

namespace tcwatch::live {

struct CallCounter {
  Stored<capture::CallsRecord> record;
  int device = 0;
  bool moved = false;  // `record` has its first id, and the body of a later record
  Sampler sampler;
  capture::PooledWorkRecord* pooled_work = nullptr;  // null unless the operation is a pool
  const Region* region = nullptr;
  // See cupti/listener.hpp.
  bool heard = false;              // some call of it has run while launches were announced
  std::uint64_t extra_weight = 0;  // the unheard calls that its latest stands for; other threads load() it
  Stored<capture::WeightedRecord> weighted;
};

// What the choice of timing windows knows of a kernel or a graph. Read and written with load() and store().
struct LaunchHistory {
  std::uint64_t position = 0;  // of its latest launch among all the process's
  std::uint64_t gap = 0;       // from the one before
  std::uint32_t window = 0;    // the latest in which it was launched
  bool has_record = false;
};

struct KernelCounter {
  Stored<capture::LaunchesRecord> record;
  Sampler sampler;
  LaunchHistory history;
  Stored<capture::WeightedRecord> weighted;  // made on first use
  bool named_later = false;
  const Region* region = nullptr;
};

// What a kernel's launches are charged to: an operation, or (op 0) only a device.
struct Owner {
  Id op = 0;
  std::int32_t device = 0;
  bool operator==(const Owner&) const = default;
};

class ThreadCounters {
 public:
  explicit ThreadCounters(Recorder& recorder) : recorder_(recorder) {}
  Recorder& recorder() const { return recorder_; }

  // `route` stands for the function and its library. `on_first` runs when the operation is new to this
  // thread.
  CallCounter& call(const void* route, const char* api, const capture::Call& call, Id framework_operator,
                    auto on_first) {
    const Region* region = current_region();
    const Digest key = in(region, call_key(route, call) + framework_operator);
    CallCounter* known = calls_.find(key);
    if (known != nullptr) return *known;
    const std::size_t before = calls_.size();
    CallCounter& counter = add_call(key, route, api, call, framework_operator, region);
    if (calls_.size() > before) on_first();
    return counter;
  }

  // What the kernels that trials launch outside any call are charged to.
  Owner trial_owner(int device);

  // The text's id, or 0 past the cap on distinct descriptions.
  Id framework_operator(std::string_view description);
  Stored<capture::OperatorRecord> described_operator(std::string_view description);  // likewise

  bool has_shortcuts() const { return !shortcuts_.empty(); }
  void add_shortcut(Digest key, CallCounter& counter);
  Shortcut* by_shortcut(Digest key) { return shortcuts_.find(in(current_region(), key)); }

  // A sample costs as much as fifty calls. So with thousands of operations, each is sampled less often.
  bool sample_due(CallCounter& counter) const { return counter.sampler.due(shortest_sample_gap_); }

  // `identity` stands for the name, and for all else that keeps launches apart.
  KernelCounter& kernel(Owner owner, std::string_view name, Digest identity, auto on_first) {
    const Region* region = current_region();
    const Digest key = in(region, kernel_key(owner, identity + recorder_.has_started()));
    KernelCounter* known = kernels_.find(key);
    if (known != nullptr) return *known;
    if (recorder_.out_of_room()) return pooled_kernel(owner, region);
    KernelCounter& counter = add_kernel(key, owner, name, false, region);
    on_first(counter);
    return counter;
  }

  // For an event that the counter's sampler says is due: notes its layer, and at times its call site.
  // Sets this_thread.trial instead, if the event turns out to be a trial.
  void sample(CallCounter& counter);
  // Each launch that is seen now stands for `weight`.
  void sample(KernelCounter& counter, std::uint64_t weight);

  // A graph's kernels are counted where they were captured. This tells the regions in which they ran.
  void count_replayed(const KernelCounter& counter, const Region* region, std::uint64_t launches,
                      std::uint64_t calls);
  // One launch of `counter` came in or after the latest call of `lead`. False if there is no room to say so.
  bool count_follower(const CallCounter& lead, const KernelCounter& counter);

 private:
  // Each region has its own counters.
  static Digest in(const Region* region, Digest key) {
    return key ^ reinterpret_cast<std::uintptr_t>(region);
  }
  static Digest call_key(const void* route, const capture::Call& call) {
    return mix(digest_at<sizeof call>(&call), reinterpret_cast<std::uintptr_t>(route));
  }
  static Digest kernel_key(Owner owner, Digest identity) {
    return mix(identity, std::bit_cast<std::uint64_t>(owner));
  }
  CallCounter& add_call(Digest key, const void* route, std::string_view api, const capture::Call& call,
                        Id framework_operator, const Region* region);
  CallCounter& add_counter(Digest key, Id op, int device, bool pooled, const Region* region);
  void gather_records();
  KernelCounter& add_kernel(Digest key, Owner owner, std::string_view name, bool pooled,
                            const Region* region);
  KernelCounter& pooled_kernel(Owner owner, const Region* region);
  void sample(Id subject, Id counters, const Region* region, Sampler& sampler, std::uint64_t weight);

  Recorder& recorder_;
  DigestTable<CallCounter> calls_;
  DigestTable<KernelCounter> kernels_;
  DigestTable<Id> framework_operators_;
  DigestTable<Stored<capture::OperatorRecord>> described_operators_;
  DigestTable<Stored<capture::ReplayedRecord>> replayed_;
  DigestTable<Stored<capture::FollowerRecord>> followers_;
  Shortcuts shortcuts_;
  std::vector<Digest> scattered_;  // shortcuts whose records are yet to be moved together
  std::uint64_t shortest_sample_gap_ = 1;
};

}  // namespace tcwatch::live
