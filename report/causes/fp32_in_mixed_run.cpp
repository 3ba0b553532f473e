#include "base/format.hpp"
#include "report/causes/advice/precision.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct Fp32InMixedRun final : Rule {
  constexpr Fp32InMixedRun() : Rule(CauseKind::precision, Topic::precision) {}

  bool applies(const Facts& f) const override {
    // Where TF32 is allowed, being FP32 is not what keeps the operation off Tensor Cores.
    const bool allowed = f.hardware.tensor_cores_take(DataType::fp32) && !f.context.tf32_overridden &&
                         (f.permission == Permission::tf32 || f.permission == Permission::cudnn_default);
    return f.context.mostly_half_precision && f.seen.input == DataType::fp32 && f.stays_fp32() && !allowed &&
           !f.emulates();
  }

  std::vector<Fault> faults(const Facts& /*f*/) const override { return one_fault(); }

  void add_to_route(Route& route, const Facts& f) const override {
    if (!f.op.math_attention) route.other_ns += f.input_casts_ns();
  }

  std::optional<Route> fixed(Route route, const Facts& f, const Fault& /*fault*/) const override {
    route.narrow_to(half_type(f));
    route.other_ns = std::max(route.other_ns - f.input_casts_ns(), 0.0);
    return route;
  }

  Advice advise(const Situation& s) const override {
    const bool framework = !s.under(Framework::none);
    Advice advice{formatted("This work is FP32, although most of the job is half precision{}.",
                            framework ? ": it lies outside autocast, or its operands were cast up" : ""),
                  "moving FP32 work to half precision", use_half_precision(s), half_precision_risk(s)};
    if (s.facts.in_scope("grouped_mm")) {
      const std::string_view dtype = torch_dtype(half_type(s.facts));
      advice.message =
          "A grouped matrix multiply is FP32, although most of the job is half precision: autocast does "
          "not cover it.";
      advice.fix = {formatted("Cast its operands with `.to({})`, or load the model in that type.", dtype),
                    pytorch_code(s, Placement::line, formatted("a, b = a.to({0}), b.to({0})\n", dtype))};
      return advice;
    }
    if (framework) advice.fix.text += " Remove any cast to FP32 before it.";
    if (s.facts.op.has(Cause::tf32_off)) advice.fix.text += " If it must stay FP32, allow TF32.";
    return advice;
  }
};

}  // namespace

const Rule& fp32_in_mixed_run = Fp32InMixedRun();

}  // namespace tcwatch::causes
