#pragma once

#include <string>

#include "report/model/report.hpp"

namespace tcwatch {

// The report as docs/report.schema.json describes it, with one operation or signal on each line.
std::string json_report(const Report& report);

}  // namespace tcwatch
