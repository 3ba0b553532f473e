// The one word and the one sentence at the top of a report.
#pragma once

#include "report/analysis/speedup.hpp"

namespace tcwatch {

// Whether enough of the job is matrix work that Tensor Cores could serve. It needs only the ledger.
bool is_matrix_heavy(const Report& report);

// Whether even the work that was seen allows no diagnosis.
bool is_undecided(const Report& report);

// Sets the diagnosis, the speed-up and the headline of a report that has its totals and findings.
void diagnose(Report& report);

}  // namespace tcwatch
