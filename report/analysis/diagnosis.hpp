// The one word and the one sentence at the top of a report.
#pragma once

#include "report/analysis/speedup.hpp"

namespace tcwatch {

struct MatrixWeight {
  // Of kernel time, communication aside: the matrix work that is big enough for Tensor Cores. Empty without
  // time.
  std::optional<double> share;
  bool heavy = false;
};

MatrixWeight matrix_weight(const Report& report);

// A kernel table does not tie cuDNN's transposes to a convolution, so no finding holds them. This says what
// they take, as a clause. Empty if that is little.
std::string loose_transposes(const Report& report);

// Sets the diagnosis, the speed-up and the headline of a report that has its totals and findings.
void diagnose(Report& report, const MatrixWeight& weight, const JobTime& job);

}  // namespace tcwatch
