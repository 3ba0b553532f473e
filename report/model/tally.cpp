#include "report/model/tally.hpp"

#include <algorithm>
#include <cmath>

namespace tcwatch {

Calls& Calls::operator+=(const Calls& other) {
  calls += other.calls;
  failed_calls += other.failed_calls;
  captured_calls += other.captured_calls;
  replayed_calls += other.replayed_calls;
  unwatched_calls += other.unwatched_calls;
  return *this;
}

Tally& Tally::operator+=(const Tally& other) {
  Calls::operator+=(other);
  launches += other.launches;
  estimated_launches += other.estimated_launches;
  timed_launches += other.timed_launches;
  accumulate(time_ns, other.time_ns);
  inferred_launches += other.inferred_launches;
  inferred_time_ns += other.inferred_time_ns;
  return *this;
}

std::optional<Nanoseconds> Tally::estimated_time_ns() const {
  if (!time_ns) return std::nullopt;
  return scaled(*time_ns + inferred_time_ns, launches, timed_launches + inferred_launches);
}

void Tally::set_estimate(std::optional<Nanoseconds> all) {
  if (!all || !time_ns) return;
  inferred_launches = untimed_launches();
  inferred_time_ns = std::max(*all, *time_ns) - *time_ns;
}

// Capped, so that no sum over a damaged recording's operations overflows.
Nanoseconds scaled(Nanoseconds time, std::uint64_t all, std::uint64_t seen) {
  constexpr double kLongest = 1e16;
  if (seen == 0 || seen >= all) return time;
  const double whole = static_cast<double>(time) * static_cast<double>(all) / static_cast<double>(seen);
  return std::max<Nanoseconds>(time, std::llround(std::min(whole, kLongest)));
}

}  // namespace tcwatch
