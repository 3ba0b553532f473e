#pragma once

#include <functional>
#include <vector>

#include "report/model/report.hpp"

namespace tcwatch {

// The one way from facts to a report, for live runs, dry runs and imports alike: judge each run by its own
// GPU and settings, merge them, and conclude.
// `load` is called on each run before it is judged, so that a run can hold its operations only while it is.
Report analyse(std::vector<Run> runs, const std::function<void(Run&)>& load = [](Run&) {});

// By today's rules, from its operations alone.
Report judged_again(const Report& saved);

}  // namespace tcwatch
