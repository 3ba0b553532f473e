// Whether the problems that the baseline posed too are now asked for in a slower way.
#pragma once

#include <string>
#include <vector>

#include "report/gate/workload.hpp"

namespace tcwatch::gate {

struct Slowdown {
  double ratio = 1;     // of the predicted time of all matrix work
  double unpriced = 0;  // the share of that work which has no sizes
  std::string changes;  // the largest: "bf16 -> tf32 in layers.*.mlp."
  std::vector<CallSite> sites;
};

// Only the operations in `liable` can add to it.
Slowdown slowdown_of(const Workload& before, const Workload& now, const Ops& liable);

}  // namespace tcwatch::gate
