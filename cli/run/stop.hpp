// Decides when a long job has shown enough.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/model/run.hpp"

namespace tcwatch::cli {

struct StopRules {
  std::optional<double> calls;
  std::optional<double> seconds;
  std::optional<double> idle_seconds;

  bool any() const { return calls || seconds || idle_seconds; }
};

class StopWatch {
 public:
  explicit StopWatch(StopRules rules) : rules_(rules) {}

  // Why to stop, given what has been captured by `elapsed` seconds. Empty to go on.
  std::string reason(const std::vector<Run>& runs, double elapsed);

 private:
  StopRules rules_;
  std::size_t distinct_ = 0;
  std::uint64_t work_ = 0;
  double last_work_ = 0;
  double repeating_for_ = 0;
};

}  // namespace tcwatch::cli
