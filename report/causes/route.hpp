// How an operation runs, as the time model sees it. A cause says how its fix changes this.
#pragma once

#include "report/facts/facts.hpp"
#include "report/timing/problem.hpp"

namespace tcwatch {

struct Route {
  timing::Problem problem;
  std::vector<Misalignment> misaligned;  // the numbers behind the problem's alignment
  Operands<std::uint8_t> pointer_alignment;
  double part = 1;               // of the problem, that one call does
  double other_ns = 0;           // that other kernels take for each call: a softmax, a cast, a padding copy
  std::optional<double> own_ns;  // of one call, where element-wise kernels do the work
  bool reasoned = false;         // no measurement checks what it gains over the route that it replaces
  bool as_predicted = false;     // it takes the time that the model gives, whatever was measured before

  bool operator==(const Route&) const = default;

  void allow_tensor_cores() { problem.units = timing::Units::tensor_cores_allowed; }
  // One more kernel reads and writes this many elements.
  void add_pass(Motion motion, double elements, double bytes_of_each, const Hardware& hardware);
  void narrow_to(DataType type);  // and allow Tensor Cores
  // These numbers are no longer misaligned. With none, the kernel alone showed that something was.
  void align(const std::vector<Misalignment>& numbers);
};

timing::AttentionKernel attention_kernel_of(const Facts& f);

// Of a judged operation. Empty where the verdict does not say which cores ran it.
std::optional<Route> route_of(const Facts& f);

// The predicted time of one call.
std::optional<Range> time_of(const Route& route, const Hardware& hardware);

// For a change that may cost as much as it saves. True if either route cannot be timed.
bool may_pay(const Route& before, const Route& after, const Hardware& hardware);

}  // namespace tcwatch
