#pragma once

#include <string>

#include "report/model/report.hpp"

namespace tcwatch {

// Reads a JSON report back, verdicts and findings included. Fields that it does not know are ignored, and
// missing ones are "not known". Throws an Error that names the field at fault.
Report read_report(const std::string& json, const std::string& path);

}  // namespace tcwatch
