#pragma once

#include <vector>

#include "report/model/report.hpp"

namespace tcwatch {

// The operator's questions in order, answered from the summary and the findings. The first is whether the job
// is matrix-heavy; to each of the others, "no" points to a fault.
std::vector<TriageStep> triage(const Report& report);

}  // namespace tcwatch
