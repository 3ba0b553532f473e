#pragma once

#include "report/facts/facts.hpp"
#include "report/timing/timing.hpp"

namespace tcwatch {

// Of one run of a judged operation, at the peak of its type. FP32 has TF32's only where it used that.
std::optional<timing::Bound> bound_of(const Facts& f);

}  // namespace tcwatch
