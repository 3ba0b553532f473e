#pragma once

#include <vector>

#include "report/model/report.hpp"

namespace tcwatch {

// The one way from facts to a report, for live runs, dry runs and imports alike: judge each run by its own
// GPU and settings, merge them, and conclude.
Report analyse(std::vector<Run> runs);

}  // namespace tcwatch
