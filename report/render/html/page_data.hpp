#pragma once

#include <string>

#include "report/model/report.hpp"

namespace tcwatch {

// The JSON that the page's scripts read. It is private to them, and already in the reader's terms.
std::string page_data(const Report& report);

}  // namespace tcwatch
