// A job's mean step, and what besides the GPU's work sets its pace.
#pragma once

#include "report/facts/facts.hpp"
#include "report/model/report.hpp"

namespace tcwatch {

// Sets the step, the shares of time and the utilisation, in a report that has its ledger.
void measure_step(Report& report, const RunFacts& facts);

// The gain on the clock, of a report that has its speed-up. Empty where it cannot be told.
std::optional<Range> wall_speedup_of(const Report& report);

// Says that the GPU waits, or would. Empty if it does not to any extent.
std::string pace_note(const Report& report);

}  // namespace tcwatch
