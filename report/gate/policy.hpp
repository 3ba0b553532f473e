// The budgets and suppressions of `tcwatch check`. Shares are fractions of matrix work.
#pragma once

#include <optional>
#include <vector>

#include "report/gate/suppression.hpp"

namespace tcwatch::gate {

inline constexpr double kDefaultMaxUnknown = 0.25;
inline constexpr double kDefaultMaxLost = 0.05;
inline constexpr double kDefaultMaxGrowth = 0.02;
inline constexpr double kDefaultMaxSlowdown = 0.10;

struct Policy {
  // Without a budget, a verdict fails the check through its actionable findings.
  std::optional<double> max_missed;
  std::optional<double> max_degraded;
  std::optional<double> max_unknown;
  std::optional<double> max_lost;    // of kernel launches
  std::optional<double> max_growth;  // of one finding since the baseline
  std::optional<double> max_slowdown;
  bool allow_incomplete = false;
  bool fail_on_slow = false;  // findings that rest on a timing
  std::vector<Suppression> suppressions;
};

}  // namespace tcwatch::gate
