// Gives a capture's operations their layers, their regions and their library lines.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "capture/reader.hpp"
#include "report/model/op.hpp"

namespace tcwatch {

class CaptureAttribution {
 public:
  using Id = capture::Id;

  explicit CaptureAttribution(std::function<std::string(Id)> text) : text_(std::move(text)) {}

  // To be shown every record first. It ignores those of other types.
  void note(const capture::Record& record);

  // What the record `counters` adds to the operation at `op`.
  void count(Id counters, std::size_t op, Tally counts);

  // Adds the library's line to `site`, and the packages to `op`, which is at `index`.
  void complete(Id id, CallSite& site, Op& op, std::size_t index);

  void finish(std::vector<Op>& ops);

 private:
  struct Counters {
    std::size_t op;
    Id region;
    double weight;  // its calls, or its launches
  };

  Id region_of(Id counters) const;
  // Of the region and of each one around it.
  std::vector<RegionShare*> tallies_of(std::size_t op, Id region);
  void add_to(std::size_t op, Id region, Tally counts);
  std::vector<LayerShare> layers_of(Id counters) const;

  std::function<std::string(Id)> text_;
  std::unordered_map<Id, capture::RegionRecord> regions_;
  std::unordered_map<Id, Id> placed_;
  std::unordered_map<Id, capture::CallerRecord> callers_;                  // by site
  std::unordered_map<Id, std::vector<capture::ReplayedRecord>> replayed_;  // by counters
  std::unordered_map<Id, std::vector<capture::LayerRecord>> layers_;       // likewise
  std::unordered_map<Id, Id> moved_from_;
  std::map<Id, Counters> counters_;                            // those with layers
  std::map<std::pair<std::size_t, Id>, RegionShare> tallies_;  // by operation and region's name
};

}  // namespace tcwatch
