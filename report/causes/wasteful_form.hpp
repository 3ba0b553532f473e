// A product written in a form that another beats. The judge times both, and keeps the cause if the other
// wins.
#pragma once

#include "report/causes/rule.hpp"

namespace tcwatch::causes {

inline constexpr const char* kOtherRounding = "Sums are rounded in another order.";

class WastefulForm : public Rule {
 public:
  std::vector<Fault> faults(const Facts& /*f*/) const override { return one_fault(); }

  bool replaces(const Rule& other) const override { return other.kind != CauseKind::precision; }

  std::optional<Route> fixed(Route route, const Facts& f, const Fault& /*fault*/) const final {
    route.reasoned = true;
    route.own_ns.reset();
    route.other_ns = 0;
    if (is_half_precision(f.seen.input) || f.context.tf32_seen_in_gemm || f.permission == Permission::tf32)
      route.allow_tensor_cores();
    rewrite(route, f);
    return route;
  }

 protected:
  constexpr explicit WastefulForm(Topic its_topic = Topic::shapes)
      : Rule(CauseKind::wasteful_form, its_topic) {}
  ~WastefulForm() = default;

  // Into the equivalent form, with the kernels that it needs beside it.
  virtual void rewrite(Route& route, const Facts& f) const = 0;
};

}  // namespace tcwatch::causes
