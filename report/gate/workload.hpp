// A report's matrix work, and each operation's share of it.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "report/model/report.hpp"

namespace tcwatch::gate {

using Ops = std::vector<const Op*>;

inline bool is_fault(Verdict verdict) {
  return verdict == Verdict::missed || verdict == Verdict::degraded;
}

// Refers to the report, which must outlive it.
class Workload {
 public:
  explicit Workload(const Report& report);

  const Report& report() const { return *report_; }
  const Ops& ops() const { return ops_; }  // those that ran and are, or may be, matrix work
  const Op* find(std::string_view id) const;
  Ops ops_of(const Finding& finding) const;

  // By time, else by FLOPs, and by the number of calls where neither was recorded.
  double share(const Op& op) const;
  double share(const Ops& ops) const;
  bool weighs(const Op& op) const { return weight(op) > 0; }
  std::string_view unit() const;  // "matrix time"

 private:
  double weight(const Op& op) const;

  const Report* report_;
  Ops ops_;
  std::unordered_map<std::string_view, const Op*> by_id_;
  bool counts_calls_ = false;
  double total_ = 0;
};

double total_runs(const Ops& ops);

}  // namespace tcwatch::gate
