#include "report/model/report.hpp"

#include <algorithm>

namespace tcwatch {

double Summary::cost(Verdict verdict) const {
  return basis == Basis::time ? static_cast<double>(time_ns[verdict]) : flops[verdict];
}

double Summary::matrix_cost() const {
  double total = 0;
  for (const Verdict verdict : kEnumValues<Verdict>) {
    if (verdict != Verdict::non_matrix) total += cost(verdict);
  }
  return total;
}

bool Report::predicted() const {
  const auto has = [this](SourceKind kind) {
    return std::ranges::find(sources, kind, &Source::kind) != sources.end();
  };
  return has(SourceKind::dry_run) && !has(SourceKind::live) && !has(SourceKind::kineto) &&
         !has(SourceKind::nsys) && !has(SourceKind::ncu);
}

double cost_of(const Op& op, Basis basis) {
  return basis == Basis::time ? static_cast<double>(op.gpu_time_ns().value_or(0)) : op.flops().value_or(0);
}

}  // namespace tcwatch
