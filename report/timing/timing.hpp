// How long a call takes on a GPU, by each route. docs/internals/time-model.md has the method.
// Times are kernel time in nanoseconds, for one call. Nothing here allocates.
#pragma once

#include <optional>

#include "report/model/range.hpp"
#include "report/timing/machine.hpp"
#include "report/timing/problem.hpp"

namespace tcwatch::timing {

struct Prediction : Range {
  Basis basis = Basis::peaks;
};

// Empty where the problem's sizes or type are not known, or the GPU has neither a listed name nor a
// capability and an SM count.
std::optional<Prediction> predict(const Problem& problem, const Machine& machine);

// A benchmark repeats one call. In a job, a short call also waits for its code and its weights to be fetched.
std::optional<Range> predict_in_job(const Problem& problem, const Machine& machine);

// A kernel that multiplies nothing, such as a softmax, a cast or a padding copy. Count bytes read and
// written.
std::optional<Prediction> memory_pass(Motion motion, double bytes, double elements, const Machine& machine);
std::optional<Range> memory_passes(Motion motion, const Traffic& traffic, const Machine& machine);
// All the launches of such an operation, if most have sizes. The others take their mean.
std::optional<Range> predict_traffic(const Op& op, const Machine& machine);

// The time before, divided by the time after; under 1 for a loss. Errors that the two share cancel, so this
// is narrower than the quotient of two predictions. Of the GPU it needs only the capability.
std::optional<Prediction> speedup(const Problem& before, const Problem& after, const Machine& machine);

// A measured time above this is far slower than the problem should take on its route.
std::optional<double> slow_threshold(const Problem& problem, const Machine& machine);

// What the GPU's peaks allow at best.
struct Bound {
  double ns;
  bool by_memory;  // rather than by FLOP/s
  double math_ns;
  double launch_ns;

  double floor_ns() const { return launch_ns + ns; }
};

// Empty for an unlisted GPU, whose peaks are not known.
std::optional<Bound> lower_bound(const Problem& problem, const Hardware& hardware);

}  // namespace tcwatch::timing
