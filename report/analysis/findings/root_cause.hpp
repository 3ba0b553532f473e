#pragma once

#include "report/causes/rule.hpp"

namespace tcwatch {

// Groups the faults of a judged run's operations by cause and subject.
std::vector<RootCause> root_causes(const RunFacts& facts);

}  // namespace tcwatch
