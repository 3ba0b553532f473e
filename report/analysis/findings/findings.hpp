#pragma once

#include "report/analysis/speedup.hpp"
#include "report/causes/route.hpp"

namespace tcwatch {

// One finding for each root cause, actionable ones first, then by the time that they save. None is actionable
// in a job that is not matrix-heavy.
std::vector<Finding> find_root_causes(const Report& report, const RunFacts& facts, bool matrix_heavy);

// The two routes between which an operation's saving was worked out.
struct RouteChange {
  const Op* op;
  Route before, after;
};

// For those of a finding's operations whose fix can be timed, the costliest first.
std::vector<RouteChange> routes_of(const Report& report, const Finding& finding);

}  // namespace tcwatch
