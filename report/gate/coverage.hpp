// Whether a report shows enough of its job to pass.
#pragma once

#include <string>
#include <vector>

#include "report/gate/policy.hpp"
#include "report/gate/workload.hpp"

namespace tcwatch::gate {

struct Coverage {
  std::vector<std::string> blockers;  // any one of them makes the check inconclusive
  std::vector<std::string> gaps;      // within their budgets, and printed as warnings
};

Coverage coverage_of(const Workload& work, const Policy& policy);

}  // namespace tcwatch::gate
