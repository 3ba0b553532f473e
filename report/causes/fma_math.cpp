#include "base/format.hpp"
#include "report/causes/advice/precision.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct FmaMath final : Rule {
  constexpr FmaMath() : Rule(CauseKind::precision, Topic::precision) {}

  bool applies(const Facts& f) const override {
    return f.permission == Permission::fma_only ||
           (f.permission == Permission::cudnn_default && f.hardware.capability < 80 &&
            f.seen.input == DataType::fp16);
  }

  std::vector<Fault> faults(const Facts& /*f*/) const override { return one_fault(); }

  std::optional<Route> fixed(Route route, const Facts& f, const Fault& fault) const override {
    return tf32_off.fixed(std::move(route), f, fault);
  }

  // Frameworks set this math type when they are told not to use TF32.
  Advice advise(const Situation& s) const override {
    const Op& op = s.facts.op;
    const bool fp32 = is_single_precision(op.dtype.a);
    const bool by_hand = !s.under(Framework::none) && !fp32;
    return {formatted("The math type {} keeps cuDNN off Tensor Cores on this GPU.", op.math_mode.name()),
            fp32 ? "allowing TF32 in cuDNN" : "letting cuDNN use Tensor Cores",
            by_hand ? Fix{"The framework has no switch for this type: update it, or the extension that makes "
                          "the call."}
                    : allow_tf32_in_convolutions(s),
            fp32 ? kTf32Risk : "Sums are rounded in another order."};
  }
};

}  // namespace

const Rule& fma_math = FmaMath();

}  // namespace tcwatch::causes
