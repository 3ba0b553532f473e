// How long a kernel takes that only goes through memory. bench/timing/traffic.py fits the rates.
#pragma once

#include "report/timing/machine.hpp"

namespace tcwatch::timing {

struct Rates {
  double launch;   // in those of a matrix kernel
  double byte;     // in copied bytes
  double element;  // in cycles of one SM
};

const Rates& rates_of(Motion motion);

// Of one launch, in nanoseconds. It needs machine.hardware.gpu.
double traffic_ns(const Rates& rates, double bytes, double elements, const Machine& machine);

}  // namespace tcwatch::timing
