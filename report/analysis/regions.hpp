#pragma once

#include <string>
#include <vector>

#include "report/model/run.hpp"

namespace tcwatch {

bool has_regions(const std::vector<Run>& runs);

// Throws Error, which lists the regions, if no work ran in this one.
void require_region(const std::vector<Run>& runs, const std::string& region);

// Keeps only the work that ran in this region.
void narrow_to_region(Run& run, const std::string& region);

}  // namespace tcwatch
