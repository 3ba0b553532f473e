#pragma once

#include <span>

#include "report/model/op.hpp"

namespace tcwatch {

// How often a process's work repeats, for when nothing marks its steps. Under 2 if it does not, or if the
// repeats may be a model's layers. Kernels' names must have been parsed.
std::uint64_t repeats_of(std::span<const Op> ops);

}  // namespace tcwatch
