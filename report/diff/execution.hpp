#pragma once

#include "report/diff/comparison.hpp"
#include "report/diff/match.hpp"

namespace tcwatch::diff {

// Empty if `ops`, one side of the match, is.
std::optional<Execution> execution_of(const Match& match, const Ops& ops, Framework framework);

// From 0 on Tensor Cores to 2 where every call missed them. Empty where no call has such a verdict.
std::optional<double> severity(const Execution& execution);

// Everything but time. What only one run recorded is no difference.
std::vector<Difference> differences_between(const Execution& before, const Execution& after);

}  // namespace tcwatch::diff
