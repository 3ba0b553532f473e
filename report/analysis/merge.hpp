#pragma once

#include <vector>

#include "report/model/run.hpp"

namespace tcwatch {

// Joins judged runs. Operations become one where they are the same work, on the same model of GPU, with the
// same verdict; each gets an id that no other has.
Run merge(std::vector<Run> runs);

// Unless the run has it already.
void add_warning(Run& run, Warning warning);

}  // namespace tcwatch
