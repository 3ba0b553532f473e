// What has changed since an accepted run. Only counts and FLOPs are compared.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "report/gate/workload.hpp"

namespace tcwatch::gate {

struct BaselineChange {
  // `other_cause`: the baseline ran the same work no better, and does not show this cause in it.
  enum Kind : std::uint8_t { absent, worse_verdict, compared, other_cause } kind = absent;
  double growth = 1;  // the part of the finding's work that the baseline does not account for
};

class Baseline {
 public:
  // Both must outlive it, and have been judged by the same rules.
  Baseline(const Workload& before, const Workload& now);

  // `counted` are the finding's operations that are not suppressed.
  BaselineChange change(const Finding& finding, const Ops& counted) const;
  // The baseline ran it no better, or recorded too little to tell.
  bool accepts(const Op& op) const { return !as_bad_as(op).empty() || has_other_form(op); }

 private:
  Ops twins_of(const Op& op) const;
  Ops as_bad_as(const Op& op) const;
  bool has_other_form(const Op& op) const;
  std::optional<double> step_ratio() const;

  const Workload* before_;
  const Workload* now_;
  std::unordered_map<std::string, Ops> by_identity_;
  std::unordered_set<std::string> former_ids_;
  std::optional<double> step_ratio_;
};

}  // namespace tcwatch::gate
