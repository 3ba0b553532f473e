#pragma once

#include <string>
#include <string_view>

#include "report/model/report.hpp"

namespace tcwatch {

// The text exposition format. No label holds a shape, a kernel or a path, so the number of series does not
// grow with the job. `workload` labels every series, unless it is empty: a textfile collector refuses two
// files that hold the same series.
std::string prometheus_report(const Report& report, std::string_view workload);

}  // namespace tcwatch
