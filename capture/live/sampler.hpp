// Chooses the calls and launches at which the stack is read.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "capture/live/digest.hpp"

namespace tcwatch::live {

// Picks each of the first events, and then ever fewer. The gaps are random, so that no pattern of callers
// can keep in step with them.
class Sampler {
 public:
  // After the first event, no gap is shorter than `shortest_gap`.
  bool due(std::uint64_t shortest_gap = 1) {
    if (++seen_ < next_) return false;
    const auto after = [&](std::uint64_t spread) {
      return seen_ + shortest_gap + mix(seen_, spread) % std::max(spread, shortest_gap);
    };
    stands_for_ = seen_ - std::exchange(last_due_, seen_);
    picked_ = seen_ >= next_pick_;
    if (picked_) next_pick_ = after(std::min(seen_ / 4, kLongestGap));
    const std::uint64_t next_watched = after(std::min(seen_ / 128, kLongestWatchedGap));
    next_ = seen_ < watched_ ? seen_ + 1 : watched_ > 0 ? std::min(next_watched, next_pick_) : next_pick_;
    return true;
  }
  // Each of the first `events` is then due, and enough later ones to tell their shares, though `picked` stays
  // as rare as before.
  void watch(std::uint64_t events) {
    watched_ = events;
    if (seen_ < watched_) next_ = seen_ + 1;
  }
  bool picked() const { return picked_; }
  bool first() const { return seen_ == 1; }
  // The events since the last that was due.
  std::uint64_t stands_for() const { return stands_for_; }
  // Passes over the events before the next that is due, and returns their number.
  std::uint64_t skip() {
    const std::uint64_t skipped = std::max(next_, seen_ + 1) - seen_ - 1;
    seen_ += skipped;
    return skipped;
  }

 private:
  static constexpr std::uint64_t kLongestGap = 65536, kLongestWatchedGap = 4096;
  std::uint64_t seen_ = 0, next_ = 0, next_pick_ = 0, watched_ = 0, last_due_ = 0, stands_for_ = 0;
  bool picked_ = false;
};

}  // namespace tcwatch::live
