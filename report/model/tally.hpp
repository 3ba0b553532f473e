// Counts and times, of a kernel, a source, a region or a whole job.
#pragma once

#include <cstdint>
#include <optional>

namespace tcwatch {

using Nanoseconds = std::int64_t;

struct Calls {
  std::uint64_t calls = 0;  // failed ones included
  std::uint64_t failed_calls = 0;
  // A call captured into a CUDA graph runs nothing, and a replay runs it without a call.
  std::uint64_t captured_calls = 0, replayed_calls = 0;
  std::uint64_t unwatched_calls = 0;  // made while launches were not being seen

  Calls& operator+=(const Calls& other);
};

struct Tally : Calls {
  std::uint64_t launches = 0;
  std::uint64_t estimated_launches = 0;  // those that were not counted, but inferred from the calls
  std::uint64_t timed_launches = 0;      // those that `time_ns` covers
  std::optional<Nanoseconds> time_ns;
  // Untimed launches of a sampled run, and their time going by timed ones of the same size and period.
  std::uint64_t inferred_launches = 0;
  Nanoseconds inferred_time_ns = 0;

  Tally& operator+=(const Tally& other);
  std::uint64_t untimed_launches() const { return launches > timed_launches ? launches - timed_launches : 0; }
  // Of all launches. Those that are neither timed nor inferred take the mean of the others.
  std::optional<Nanoseconds> estimated_time_ns() const;
  void set_estimate(std::optional<Nanoseconds> all);
};

// Adds a figure that may not have been measured.
template <class Number>
void accumulate(std::optional<Number>& total, const std::optional<Number>& part) {
  if (part) total = total.value_or(0) + *part;
}

// The time of `all`, where `time` is that of `seen` of them.
Nanoseconds scaled(Nanoseconds time, std::uint64_t all, std::uint64_t seen);

}  // namespace tcwatch
