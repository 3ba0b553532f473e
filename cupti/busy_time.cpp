#include "cupti/busy_time.hpp"

#include <algorithm>

namespace tcwatch::cupti {

void BusyTime::add(std::vector<Interval>& batch) {
  if (batch.empty()) return;
  if (!std::ranges::is_sorted(batch)) std::ranges::sort(batch);
  const std::uint64_t start = batch.front().start;
  first_start_ = std::min(first_start_, start);

  // The stretches that the batch may touch are taken back, and added again along with it.
  const auto touched = std::ranges::lower_bound(stretches_, start, {}, &Interval::end);
  for (auto stretch = touched; stretch != stretches_.end(); ++stretch)
    busy_ns_ -= stretch->end - stretch->start;
  const auto taken_back = batch.insert(batch.end(), touched, stretches_.end());
  std::ranges::inplace_merge(batch, taken_back);
  stretches_.erase(touched, stretches_.end());
  for (const Interval& interval : batch) append(interval);
  batch.clear();

  if (stretches_.size() >= 2 * remembered_) {
    const auto kept = stretches_.end() - static_cast<std::ptrdiff_t>(remembered_);
    horizon_ = std::prev(kept)->end;
    stretches_.erase(stretches_.begin(), kept);
  }
}

void BusyTime::append(Interval interval) {
  const std::uint64_t covered = stretches_.empty() ? horizon_ : stretches_.back().end;
  if (interval.end <= covered) return;
  interval.start = std::max(interval.start, covered);
  busy_ns_ += interval.end - interval.start;
  if (!stretches_.empty() && interval.start == covered) {
    stretches_.back().end = interval.end;
  } else {
    stretches_.push_back(interval);
  }
}

}  // namespace tcwatch::cupti
