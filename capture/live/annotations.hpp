// Stores which region, layers and calls a counter's work belongs to. It has room of its own in the capture,
// so that these do not use up the limit on shapes. Thread-safe, and off the path of a repeated call.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <unordered_map>

#include "capture/live/regions.hpp"
#include "capture/live/writer.hpp"
#include "stack/caller.hpp"

namespace tcwatch::live {

class Annotations {
 public:
  explicit Annotations(Writer& writer) : writer_(writer) {}

  // The part of the capture that is there because of these.
  std::size_t bytes() const;

  // `counters` is any record that counts work. Nothing is stored for one outside every region.
  void place(Id counters, const Region* region);
  Stored<capture::ReplayedRecord> add_replayed(Id launches, const Region* region);
  // For what was stored a second time because it happened in a region.
  void charge_to_regions(std::size_t bytes);

  // So many calls, or launches, of `counters` are taken to be in this layer. True unless a repeat of it was
  // seen before.
  bool note_layer(Id counters, const stack::Layer& layer, std::uint64_t events);

  // Its id is 0 if there is no room.
  Stored<capture::FollowerRecord> add_follower(Id calls, Id launches);

 private:
  struct Repeats {
    std::string first;
    std::size_t count = 0;
  };

  Id id_of(const Region* region);
  std::string stored_name(Id counters, const std::string& name);

  Writer& writer_;
  std::atomic<std::size_t> region_bytes_ = 0, layer_bytes_ = 0, follower_bytes_ = 0;
  std::mutex mutex_;
  std::unordered_map<const Region*, Id> regions_;
  DigestTable<Stored<capture::LayerRecord>> layers_;  // by counters and name
  DigestTable<Repeats> repeats_;                      // by counters and pattern
};

}  // namespace tcwatch::live
