#include "cli/run/stop.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "base/units.hpp"

namespace tcwatch::cli {
namespace {

// A longer gap between calls is a pause, to compile or to load data, after which new operations are likely.
constexpr double kLongestStepSeconds = 1;

}  // namespace

std::string StopWatch::reason(const std::vector<Run>& runs, double elapsed) {
  std::size_t distinct = 0;
  std::uint64_t calls = 0;
  std::uint64_t launches = 0;
  for (const Run& run : runs) {
    distinct += run.ops.size();
    for (const Op& op : run.ops) {
      calls += op.calls;
      launches += op.launches();
    }
  }
  if (std::exchange(work_, calls + launches) != calls + launches) {
    repeating_for_ += std::min(elapsed - std::exchange(last_work_, elapsed), kLongestStepSeconds);
  }
  if (std::exchange(distinct_, distinct) != distinct) repeating_for_ = 0;

  if (rules_.calls && static_cast<double>(calls) >= *rules_.calls) return "after " + counted(calls, "call");
  if (rules_.seconds && elapsed >= *rules_.seconds) return formatted("after {:g} s", *rules_.seconds);
  // Counting starts at the first matrix call, so that setting up a large model is not taken for repetition.
  if (calls == 0) repeating_for_ = 0;
  if (rules_.idle_seconds && repeating_for_ > *rules_.idle_seconds) {
    return formatted("after {:g} s with no new operation", *rules_.idle_seconds);
  }
  return "";
}

}  // namespace tcwatch::cli
