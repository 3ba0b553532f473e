#pragma once

#include <string>

#include "report/model/report.hpp"

namespace tcwatch {

// One page that holds its own data, styles and scripts, and loads nothing.
std::string html_report(const Report& report);

}  // namespace tcwatch
