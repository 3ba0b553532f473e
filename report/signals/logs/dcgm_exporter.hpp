// dcgm-exporter's /metrics page, in Prometheus' text format: one scrape, or several one after another.
#pragma once

#include <string>
#include <string_view>

#include "report/model/run.hpp"

namespace tcwatch {

bool has_dcgm_metrics(std::string_view text);

// Throws Error.
Run read_dcgm_metrics(std::string_view text, const std::string& path);

}  // namespace tcwatch
