// An operation and its fixed twin, as calls of the functions in template.py.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "report/analysis/findings/findings.hpp"

namespace tcwatch::repro {

// One side of a RouteChange, with the setting that PyTorch needs to take it.
struct Side {
  const Route& route;
  bool tf32;
};

inline bool is_at_fault(const Route& route, Dimension number) {
  return std::ranges::count(route.misaligned, number, &Misalignment::name) > 0;
}

struct Call {
  std::string function;
  std::vector<std::string> arguments;  // Python expressions
  bool operator==(const Call&) const = default;
};

struct Twins {
  Call before, after;
  std::string name;
  std::string assumed;     // what was not recorded, or is left out
  bool by_remedy = false;  // `after` is `before` again, with the finding's own fix applied
};

// Each throws Error, with a reason that completes "cannot be rebuilt: ", where PyTorch cannot make the call.
Twins rebuild_product(const Op& op, const Side& before, const Side& after);
Twins rebuild_convolution(const Op& op, const Side& before, const Side& after);
Twins rebuild_attention(const Op& op, const Side& before, const Side& after);

}  // namespace tcwatch::repro
