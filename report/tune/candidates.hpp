// The fixes that a report offers, and what came of trying each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/model/report.hpp"

namespace tcwatch::tune {

TCWATCH_ENUM(Status, kept, dropped, not_tried, advice)

struct Candidate {
  Cause cause{};
  std::vector<std::string> layers;
  Remedy remedy;  // for advice, only its label
  std::optional<double> predicted_speedup;

  Status status = Status::kept;  // until a trial shows otherwise
  std::string reason;
  std::optional<double> speedup;  // that it adds to the others that were still kept
  std::optional<double> error;    // the largest in an output or a gradient, relative to its norm
};

// Adds those that are not there yet, the most promising first.
void add_candidates(std::vector<Candidate>& candidates, const Report& report, Precision allowed);

// The calls of those that are still kept.
std::vector<std::string> kept_calls(const std::vector<Candidate>& candidates);

}  // namespace tcwatch::tune
