#pragma once

#include <string>

#include "report/model/report.hpp"

namespace tcwatch {

// For a CI job's summary or a ticket. Its length does not grow with the job.
std::string markdown_report(const Report& report);

}  // namespace tcwatch
