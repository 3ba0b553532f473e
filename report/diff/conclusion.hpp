// Whether the second run is faster, slower or not comparable.
#pragma once

#include "report/diff/comparison.hpp"
#include "report/diff/match.hpp"

namespace tcwatch::diff {

struct WorkComparison {
  std::string difference;     // empty when the work is the same
  bool mostly_sized = false;  // most of it was matched by its sizes
  bool assumed = false;       // some was matched by kind and count alone
  double flops_ratio = 1;     // after to before; padding moves it
};

// Of two dry runs: of all kernels where both have that, else of the matrix work.
struct PredictedTimes {
  double before, after;
  std::string_view of;
};
PredictedTimes predicted_times(const Comparison& comparison);

WorkComparison compare_work(const std::vector<Match>& matches);

// Sets the conclusion, the speed-up, the headline and the notes, once everything else is filled in.
void conclude(Comparison& comparison, const WorkComparison& work);

}  // namespace tcwatch::diff
