// Counter logs: dcgmi dmon, nvidia-smi and Nsight Compute CSV, and the NVML samples that `tcwatch run` saves.
#pragma once

#include <string>
#include <string_view>

#include "report/model/run.hpp"

namespace tcwatch {

// `columns` is the value of --columns: the header of a file that has none, separated by commas.
// A log without a header is recognised even so, in order that reading it can ask for the columns.
bool is_counter_log(std::string_view head, std::string_view columns);

// The text is UTF-8 without a byte order mark. Throws Error.
Run read_counter_log(std::string_view text, const std::string& path, std::string_view columns);

}  // namespace tcwatch
