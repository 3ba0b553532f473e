// How long a kernel takes that only goes through memory. bench/timing/traffic.py fits the rates.
#pragma once

#include "report/timing/machine.hpp"

namespace tcwatch::timing {

struct Rates {
  double launch;   // in microseconds
  double byte;     // in those at the full bandwidth
  double element;  // in cycles of one SM
};

const Rates& rates_of(Motion motion);

// Short rows leave threads idle, the more so where each has a whole block. Long ones are gathered whole.
double elements_visited(Motion motion, double elements, std::int64_t row);

// Of one launch, in nanoseconds. It needs machine.hardware.gpu.
double traffic_ns(const Rates& rates, double bytes, double elements, const Machine& machine);

}  // namespace tcwatch::timing
