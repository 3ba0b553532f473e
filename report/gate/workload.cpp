#include "report/gate/workload.hpp"

#include <algorithm>

namespace tcwatch::gate {

Workload::Workload(const Report& report) : report_(&report) {
  for (const Op& op : report.ops) {
    if (!op.is_matrix_work()) continue;
    ops_.push_back(&op);
    by_id_.emplace(op.id, &op);
  }
  counts_calls_ = std::ranges::none_of(ops_, [this](const Op* op) { return weighs(*op); });
  for (const Op* op : ops_) total_ += weight(*op);
}

const Op* Workload::find(std::string_view id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

Ops Workload::ops_of(const Finding& finding) const {
  Ops ops;
  for (const std::string& id : finding.ops) {
    if (const Op* op = find(id)) ops.push_back(op);
  }
  return ops;
}

double Workload::weight(const Op& op) const {
  return counts_calls_ ? static_cast<double>(op.runs()) : op.cost.weight;
}

double Workload::share(const Op& op) const {
  return total_ > 0 ? weight(op) / total_ : 0;
}

double Workload::share(const Ops& ops) const {
  double sum = 0;
  for (const Op* op : ops) sum += share(*op);
  return std::min(sum, 1.0);
}

std::string_view Workload::unit() const {
  return counts_calls_ ? "matrix calls" : report_->ledger.unit();
}

double total_runs(const Ops& ops) {
  double sum = 0;
  for (const Op* op : ops) sum += static_cast<double>(op->runs());
  return sum;
}

}  // namespace tcwatch::gate
