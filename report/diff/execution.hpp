#pragma once

#include "report/diff/comparison.hpp"
#include "report/diff/match.hpp"
#include "report/diff/price.hpp"

namespace tcwatch::diff {

// `ops` is one side of the match. Empty if it has none.
std::optional<Execution> execution_of(const Match& match, const Ops& ops, Framework framework,
                                      const Hardware& hardware);

// From 0 on Tensor Cores to 2 where every call missed them. Empty where no call has such a verdict.
std::optional<double> severity(const Execution& execution);

// The differences other than time. A field that only one run recorded is not compared.
std::vector<Difference> differences_between(const Execution& before, const Execution& after);

}  // namespace tcwatch::diff
