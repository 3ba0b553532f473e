// Jobs that run again and again.
#pragma once

#include <deque>
#include <string>

#include "report/fleet/summary.hpp"

namespace tcwatch::fleet {

// Empty if its labels give none.
std::string_view job_name(const RunSummary& run);

// Checks the latest run of each job against those before it, as `tcwatch check --baseline` does, and sets
// `worse` where that fails. Passes over jobs last seen before `since_ns`.
void flag_worse_runs(std::deque<RunSummary>& runs, Nanoseconds since_ns, Texts& texts);

}  // namespace tcwatch::fleet
