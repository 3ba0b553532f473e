// Decides which fixes to keep, by asking for trials. It knows nothing of how they are run.
#pragma once

#include <functional>
#include <map>

#include "report/tune/candidates.hpp"

namespace tcwatch::tune {

struct Trial {
  std::vector<std::string> fixes;  // their calls
  bool from_start = false;         // and not switched on in a job that is running
  std::int64_t least_steps = 0;    // to reach the step at which another trial failed
};

struct SeenOfFix {
  bool matched = false;
  std::string failure;  // what it raised, after which the original ran in its place
  std::optional<double> error;
  double rounding = 0;  // of one number, in the coarsest type that it was compared in
};

// Over all ranks. Errors and losses are known only from the job's start.
struct Measurement {
  std::vector<double> seconds;  // of each step past warm-up
  std::vector<double> losses;
  std::map<std::string, SeenOfFix> fixes;
  std::string failure;     // how the job ended, if it failed
  std::int64_t steps = 0;  // since its start
};

struct Method {
  bool predicted = false;  // the figures have no noise
  // Each set of fixes needs a start of its own: compiled code and CUDA graphs keep what they were made with,
  // and steps that differ can be compared only with the same steps.
  bool restarts = false;
};

// One side of the last comparison.
struct Pace {
  double seconds = 0;  // the median step
  double spread = 0;   // its usual distance from the others
  std::optional<double> loss;
};

struct Choice {
  std::vector<Candidate> candidates;
  double speedup = 1;
  Pace before, after;
};

Pace pace_of(const std::vector<double>& seconds);

// `original` is the job's first start, with no fix. Throws Error if the job fails by itself.
Choice choose(std::vector<Candidate> candidates, const Measurement& original, Method method,
              const std::function<Measurement(const Trial&)>& run);

}  // namespace tcwatch::tune
