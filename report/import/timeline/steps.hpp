// A trace's steps: by the profiler's marks, else by the optimiser's, else by the work that repeats.
#pragma once

#include "report/import/timeline/timeline.hpp"

namespace tcwatch {

// Puts the profiler's steps in order, and drops those that launched nothing.
void tidy_profiler_steps(Timeline& timeline);

std::optional<Steps> steps_of(const Timeline& timeline, const std::vector<Op>& ops);

}  // namespace tcwatch
