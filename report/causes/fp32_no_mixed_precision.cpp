#include "report/causes/advice/precision.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct Fp32NoMixedPrecision final : Rule {
  constexpr Fp32NoMixedPrecision() : Rule(CauseKind::precision, Topic::precision) {}

  bool applies(const Facts& f) const override {
    return f.stays_fp32() && f.hardware.has_tensor_cores == true &&
           !f.hardware.tensor_cores_take(DataType::fp32);
  }

  std::vector<Fault> faults(const Facts& /*f*/) const override { return one_fault(); }

  // Autocast does nothing to complex numbers.
  std::optional<Route> fixed(Route route, const Facts& f, const Fault& /*fault*/) const override {
    if (f.seen.input == DataType::fp32) route.narrow_to(DataType::fp16);
    return route;
  }

  Advice advise(const Situation& s) const override {
    if (s.facts.seen.input != DataType::fp32) {
      return {"This work is complex64, which Tensor Cores take only as TF32, from Ampere on.",
              "a newer GPU",
              {"None on this GPU."},
              "None."};
    }
    return {"This work is FP32, and this GPU's Tensor Cores take FP16 but not FP32: it has no TF32.",
            "mixed precision", use_half_precision(s), half_precision_risk(s)};
  }
};

}  // namespace

const Rule& fp32_no_mixed_precision = Fp32NoMixedPrecision();

}  // namespace tcwatch::causes
