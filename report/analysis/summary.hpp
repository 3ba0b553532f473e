#pragma once

#include "report/model/report.hpp"

namespace tcwatch {

// Everything in a summary but its diagnosis and headline.
Summary totals_of(const Run& run);

struct MatrixWeight {
  // Of kernel time, communication aside: the matrix work that is big enough for Tensor Cores. Empty without
  // time.
  std::optional<double> share;
  bool heavy = false;
};

MatrixWeight matrix_weight(const Report& report);

// Sets the diagnosis and the headline of a report that has its totals and findings.
void diagnose(Report& report, const MatrixWeight& weight);

}  // namespace tcwatch
