#include "report/model/report.hpp"

#include <algorithm>

namespace tcwatch {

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
