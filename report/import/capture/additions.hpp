// The records that add to an earlier one: a kernel's late name and its code, and the weights of a sampled
// run.
#pragma once

#include <bitset>
#include <unordered_map>
#include <vector>

#include "capture/reader.hpp"
#include "report/model/op.hpp"

namespace tcwatch {

class Additions {
 public:
  // Ignores records of other types.
  void note(const capture::Record& record);

  capture::LaunchesRecord named(capture::Id id, capture::LaunchesRecord record) const;
  // Which of the kinds of code under its name it ran (CodeRecord::kind), or 0 if that is not known
  // or there is only one.
  unsigned kind_of_code(capture::Id launches, capture::Id name) const;
  // The launches that unheard calls are taken to have brought.
  std::uint64_t unheard_launches(capture::Id launches) const;
  // Of so many launches like the timed ones of `record`, of which it must have some.
  std::uint64_t time_of(std::uint64_t launches, capture::Id id, const capture::LaunchesRecord& record) const;
  // The part of the record's window that the device would be busy for, at the whole run's rate.
  Nanoseconds busy_time(capture::Id id, const capture::ActivityRecord& record) const;

 private:
  struct Calls {
    double heard = 0, unheard = 0;
  };

  double weighted_ratio(capture::Id id, std::uint64_t time_ns, std::uint64_t amount) const;

  std::unordered_map<capture::Id, capture::Id> names_;
  std::unordered_map<capture::Id, unsigned> kinds_;  // by code, and by launches
  std::unordered_map<capture::Id, std::bitset<8>> kinds_of_name_;
  std::unordered_map<capture::Id, Calls> calls_;
  std::unordered_map<capture::Id, std::vector<capture::FollowerRecord>> leads_;  // by launches
  std::unordered_map<capture::Id, capture::WeightedRecord> weights_;
};

}  // namespace tcwatch
