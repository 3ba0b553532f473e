#include <algorithm>

#include "base/format.hpp"
#include "base/units.hpp"
#include "report/causes/rule.hpp"
#include "report/facts/floor.hpp"
#include "report/model/describe.hpp"

namespace tcwatch::causes {
namespace {

// Whether the gap matters depends on the whole job, so report/analysis/findings/unexplained.cpp gives this
// cause.
struct FarFromFloor final : Rule {
  constexpr FarFromFloor() : Rule(CauseKind::gap, Topic::none) {}

  bool applies(const Facts& /*f*/) const override { return false; }

  bool is_only_advice(const Facts& /*f*/) const override { return true; }

  std::vector<Fault> faults(const Facts& f) const override {
    return one_fault(f.op.layers.empty() ? "" : f.op.layers.front());
  }

  std::optional<Route> fixed(Route /*route*/, const Facts& /*f*/, const Fault& /*fault*/) const override {
    return std::nullopt;
  }

  Advice advise(const Situation& s) const override {
    const Op& op = s.facts.op;
    const auto runs = static_cast<double>(std::max<std::uint64_t>(op.runs(), 1));
    const auto floor = static_cast<double>(std::max<Nanoseconds>(op.floor_time_ns.value_or(0), 1));
    const auto bound = bound_of(s.facts);
    return {formatted("{} {} {} a call, {} the {} that the GPU's {} would allow. No known cause says why.",
                      describe(op, s.source.framework),
                      op.cost.provenance == Provenance::predicted ? "is predicted to take" : "takes",
                      duration_text(op.cost.ns / runs), factor_text(op.cost.ns / floor),
                      duration_text(floor / runs), bound && bound->by_memory ? "memory" : "peak"),
            "finding a faster form",
            {op.kind == OpKind::attention && s.facts.seen.input == DataType::fp32
                 ? "If accuracy allows, run attention in half precision, which has far better kernels."
                 : "Look for another form of the same work: other sizes, layout or type, or a fused kernel. "
                   "A profile of this one kernel shows what bounds it."},
            "No kernel may reach the floor for this shape, and a GPU that is shared or throttled slows them "
            "all."};
  }
};

}  // namespace

const Rule& far_from_floor = FarFromFloor();

}  // namespace tcwatch::causes
