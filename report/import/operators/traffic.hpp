// The bytes that a PyTorch operator's kernels move. Traces and dry runs share this.
#pragma once

#include "report/import/operators/arguments.hpp"
#include "report/model/op.hpp"

namespace tcwatch {

// All the calls of an operator with one set of arguments.
struct OperatorCalls {
  // Of one kernel that multiplies nothing, which is an operation of its own.
  struct Launches {
    Op* op;
    std::optional<LaunchConfig> config;
    std::uint64_t count = 0;
    std::optional<Nanoseconds> time_ns;
  };

  std::string name;
  ArgumentList arguments;
  ArgumentList results;  // a trace has none, and they are then inferred
  double calls = 0;
  std::vector<Launches> launches;
};

// Adds to the traffic of each of those operations, which must have their kernels' names parsed.
void charge_traffic(const OperatorCalls& calls);

}  // namespace tcwatch
