#pragma once

#include "report/import/timeline/timeline.hpp"

namespace tcwatch {

// The operations in a timeline, and the devices that ran them. Reorders the timeline's events.
// Throws Error if the durations are absurd.
Run to_run(Timeline& timeline, Source source);

// "12.9" for 12090.
std::string cuda_version_text(std::int64_t version);

}  // namespace tcwatch
