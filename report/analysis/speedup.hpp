// What work should take, and by how much the job's time could fall.
#pragma once

#include "report/facts/facts.hpp"
#include "report/model/report.hpp"

namespace tcwatch {

// Of all its runs.
std::optional<Range> predicted_time(const Facts& f);
// Of a report that has its findings. Empty if none that is actionable can be timed.
std::optional<Speedup> speedup_of(const Report& report);
std::vector<Headroom> headroom_of(const RunFacts& facts, const Ledger& ledger);

}  // namespace tcwatch
