// Activity, occupancy and counters, set beside the verdicts. docs/signals.md defines each figure.
#pragma once

#include <functional>
#include <vector>

#include "report/model/report.hpp"

namespace tcwatch {

// Before judging and merging. Gives Nsight Compute's readings to the same kernels in other runs, where their
// time is already counted; keeps NVML's samples to the GPUs that the job used; and states each process's
// activity. Only the first needs all operations, and calls `load` for them.
void prepare_signals(std::vector<Run>& runs, const std::function<void(Run&)>& load);

// After the summary and the findings. Adds theoretical occupancy, the triage and the notes, and the headline
// where there is nothing but counter logs.
void explain_signals(Report& report);

}  // namespace tcwatch
