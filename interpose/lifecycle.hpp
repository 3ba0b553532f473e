// The shim from start-up to exit.
#pragma once

#include <chrono>

#include "cupti/tracer.hpp"

namespace tcwatch::interpose {

// The longest that the shim holds up a process's exit, for CUDA and for the output folder.
inline constexpr std::chrono::seconds kFlushDeadline{3}, kReportDeadline{10};

// To be called before any GPU work. Cheap after the first time.
void start_watching(cupti::Caller caller);

}  // namespace tcwatch::interpose
