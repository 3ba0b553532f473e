// The kernels around a process's products, found by the sizes of the tensors that they go through.
#pragma once

#include <map>
#include <span>

#include "report/model/hardware.hpp"

namespace tcwatch {

class Neighbours {
 public:
  struct Pass {
    Motion motion;
    const Traffic* traffic;
    double ns;  // of all its launches: measured, or else predicted

    bool is_cast() const {
      return (motion == Motion::cast || motion == Motion::copy) && traffic->from != traffic->to;
    }
  };

  Neighbours() = default;
  Neighbours(const Run& run, std::span<const Hardware> hardware);

  // False where operators' sizes were not recorded.
  bool known() const { return !by_elements_.empty(); }

  double time_on(double elements, auto is_wanted) const {
    double time = 0;
    for (auto [at, end] = by_elements_.equal_range(elements); at != end; ++at)
      time += is_wanted(at->second) ? at->second.ns : 0;
    return time;
  }

  double launches_on(double elements, auto is_wanted) const {
    double launches = 0;
    for (auto [at, end] = by_elements_.equal_range(elements); at != end; ++at)
      launches += is_wanted(at->second) ? static_cast<double>(at->second.traffic->launches) : 0;
    return launches;
  }

 private:
  std::multimap<double, Pass> by_elements_;
};

}  // namespace tcwatch
