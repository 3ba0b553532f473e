#include "capture/live/annotations.hpp"

#include <algorithm>

#include "base/layer_names.hpp"
#include "capture/live/counter.hpp"

namespace tcwatch::live {
namespace {

constexpr std::size_t kMegabyte = std::size_t{1} << 20;
// Past the first, no region is new. Past the second, those that exist take the room of shapes.
constexpr std::size_t kRoomForNewRegions = 64 * kMegabyte, kRoomForRegions = 96 * kMegabyte;
constexpr std::size_t kRoomForLayers = 16 * kMegabyte, kRoomForFollowers = 16 * kMegabyte;
// A counter, and the records that may be added to it.
constexpr std::size_t kBytesOfCounters = 6 * capture::kBlock;
// Further repeats of a layer are stored with * for their index.
constexpr std::size_t kMostRepeatsByName = 4;

}  // namespace

std::size_t Annotations::bytes() const {
  return std::min(region_bytes_.load(), kRoomForRegions) + layer_bytes_ + follower_bytes_;
}

void Annotations::charge_to_regions(std::size_t bytes) {
  if (region_bytes_.fetch_add(bytes) + bytes >= kRoomForNewRegions) refuse_new_regions();
}

Id Annotations::id_of(const Region* region) {
  if (region == nullptr) return 0;
  if (const auto known = regions_.find(region); known != regions_.end()) return known->second;
  const capture::RegionRecord record{id_of(region->parent), writer_.text(region->name)};
  charge_to_regions(capture::kBlock + capture::record_bytes(region->name.size()));
  return regions_[region] = writer_.append(record).id;
}

void Annotations::place(Id counters, const Region* region) {
  if (region == nullptr) return;
  const std::lock_guard lock(mutex_);
  writer_.append(capture::InRegionRecord{counters, id_of(region)});
  charge_to_regions(kBytesOfCounters);
}

Stored<capture::ReplayedRecord> Annotations::add_replayed(Id launches, const Region* region) {
  const std::lock_guard lock(mutex_);
  charge_to_regions(capture::kBlock);
  return writer_.append(capture::ReplayedRecord{.launches = launches, .region = id_of(region)});
}

Stored<capture::FollowerRecord> Annotations::add_follower(Id calls, Id launches) {
  if (follower_bytes_ >= kRoomForFollowers) return {};
  follower_bytes_ += capture::kBlock;
  return writer_.append(capture::FollowerRecord{calls, launches});
}

std::string Annotations::stored_name(Id counters, const std::string& name) {
  const Digest key = mix(digest(layer_pattern(name)), counters);
  Repeats* known = repeats_.find(key);
  Repeats& repeats = known != nullptr ? *known : repeats_.insert(key, {name});
  return ++repeats.count <= kMostRepeatsByName ? name : folded_layers(repeats.first, name);
}

bool Annotations::note_layer(Id counters, const stack::Layer& layer, std::uint64_t events) {
  if (layer_bytes_ >= kRoomForLayers) return false;
  const std::lock_guard lock(mutex_);
  const auto key_of = [&](const std::string& name) { return mix(digest(name), counters); };
  const std::size_t patterns = repeats_.size();
  auto* record = layers_.find(key_of(layer.name));
  if (record == nullptr) {
    const std::string name = stored_name(counters, layer.name);
    record = layers_.find(key_of(name));
    if (record == nullptr) {
      const std::size_t before = writer_.length();
      const capture::LayerRecord added{counters, writer_.text(name), writer_.text(layer.type)};
      record = &layers_.insert(key_of(name), writer_.append(added));
      layer_bytes_ += writer_.length() - before;
    }
  }
  add((*record)->sightings, events);
  return repeats_.size() > patterns;
}

}  // namespace tcwatch::live
