#pragma once

#include <string>

#include "base/style.hpp"
#include "report/model/report.hpp"

namespace tcwatch {

// One screen: the diagnosis, a bar by verdict and the top findings. With `everything`, all findings,
// operations and signals.
std::string text_report(const Report& report, const TextStyle& style = {}, bool everything = false);

// A few lines for the job's own standard error, ending with where the report is.
std::string brief_report(const Report& report, const std::string& report_path);

}  // namespace tcwatch
