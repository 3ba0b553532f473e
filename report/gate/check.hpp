#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/gate/policy.hpp"

namespace tcwatch::gate {

TCWATCH_ENUM(Outcome, passed, failed, inconclusive)

// `known` is in the baseline, `secondary` is masked by another cause, `minor` is too small to matter or
// cannot be changed, and `advice` is neither missed nor degraded. SARIF output has these names.
TCWATCH_ENUM(Status, fails, within_budget, known, suppressed, secondary, minor, advice)

struct CheckedFinding {
  const Finding* finding;
  Status status = Status::minor;
  std::string why;              // "new since the baseline", or a suppression's reason
  std::optional<double> share;  // of its operations that are not suppressed, or of all if all are
  std::vector<CallSite> sites;  // of the same operations, costliest first
};

struct BudgetUse {
  std::string_view name;  // a verdict, or "slowdown"
  bool exceeded;
  std::string text;
  std::vector<CallSite> sites;
};

// Refers to the report's findings.
struct CheckResult {
  Outcome outcome = Outcome::inconclusive;
  std::string headline;
  std::string outlook;  // the report's headline, where a finding fails
  std::string unit;     // what the shares are of: "matrix time"
  bool predicted = false;
  std::vector<CheckedFinding> findings;  // one for each finding, in the order of Status
  std::vector<BudgetUse> budgets;
  std::vector<std::string> blockers;  // why the run cannot pass, whatever its findings
  std::vector<std::string> warnings;
};

// A fault that was seen fails the check even if the run is otherwise inconclusive. `baseline` may be null.
CheckResult check(const Report& report, const Policy& policy, const Report* baseline);

}  // namespace tcwatch::gate
