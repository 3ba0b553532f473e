#include "report/import/capture/additions.hpp"

#include <algorithm>
#include <cmath>

namespace tcwatch {

void Additions::note(const capture::Record& record) {
  if (const auto name = record.as<capture::KernelNameRecord>()) names_[name->launches] = name->name;
  if (const auto weighted = record.as<capture::WeightedRecord>()) weights_[weighted->subject] = *weighted;
  if (const auto code = record.as<capture::CodeRecord>())
    kinds_of_name_[code->name].set(kinds_[record.id] = code->kind());
  if (const auto link = record.as<capture::KernelCodeRecord>()) kinds_[link->launches] = kinds_[link->code];
  if (const auto follower = record.as<capture::FollowerRecord>())
    leads_[follower->launches].push_back(*follower);
  if (const auto calls = record.as<capture::CallsRecord>()) {
    Calls& total = calls_[calls->earlier != 0 ? calls->earlier : record.id];
    total.unheard += static_cast<double>(std::min(calls->unheard, calls->calls));
    total.heard +=
        static_cast<double>(calls->calls - std::min(calls->calls, calls->failed + calls->captured +
                                                                      calls->unwatched + calls->unheard));
  }
}

unsigned Additions::kind_of_code(capture::Id launches, capture::Id name) const {
  const auto own = kinds_.find(launches);
  const auto all = kinds_of_name_.find(name);
  return own != kinds_.end() && all != kinds_of_name_.end() && all->second.count() > 1 ? own->second : 0;
}

// Regular windows lie at random places, so where a call was in one they alone decide: what followed it only
// at start-up did not come again.
std::uint64_t Additions::unheard_launches(capture::Id launches) const {
  constexpr double kMost = 1e15;
  const auto leads = leads_.find(launches);
  if (leads == leads_.end()) return 0;
  double total = 0;
  for (const capture::FollowerRecord& follower : leads->second) {
    const auto calls = calls_.find(follower.calls);
    if (calls == calls_.end()) continue;
    const auto weights = weights_.find(follower.calls);
    const bool in_regular_window = weights != weights_.end() && weights->second.amount > 0;
    total += calls->second.unheard *
             (in_regular_window
                  ? static_cast<double>(follower.weighted) / static_cast<double>(weights->second.amount)
                  : static_cast<double>(follower.count) / std::max(calls->second.heard, 1.0));
  }
  return std::llround(std::min(total, kMost));
}

capture::LaunchesRecord Additions::named(capture::Id id, capture::LaunchesRecord record) const {
  if (const auto found = names_.find(id); found != names_.end()) record.name = found->second;
  return record;
}

// Windows grow rarer as a job goes on, so a plain mean would be that of its start.
double Additions::weighted_ratio(capture::Id id, std::uint64_t time_ns, std::uint64_t amount) const {
  const auto found = weights_.find(id);
  const auto more = found != weights_.end() ? found->second : capture::WeightedRecord{};
  return (static_cast<double>(time_ns) + static_cast<double>(more.time_ns)) /
         (static_cast<double>(amount) + static_cast<double>(more.amount));
}

std::uint64_t Additions::time_of(std::uint64_t launches, capture::Id id,
                                 const capture::LaunchesRecord& record) const {
  constexpr double kLongest = 1e18;
  const double mean = weighted_ratio(id, record.time_ns, record.timed_launches);
  return std::llround(std::min(mean * static_cast<double>(launches), kLongest));
}

Nanoseconds Additions::busy_time(capture::Id id, const capture::ActivityRecord& record) const {
  const double share = std::min(weighted_ratio(id, record.busy_ns, record.window_ns), 1.0);
  return std::llround(share * static_cast<double>(record.window_ns));
}

}  // namespace tcwatch
