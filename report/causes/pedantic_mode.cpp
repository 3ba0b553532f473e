#include "base/format.hpp"
#include "report/causes/advice/precision.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct PedanticMode final : Rule {
  constexpr PedanticMode() : Rule(CauseKind::precision, Topic::precision) {}

  bool applies(const Facts& f) const override { return f.permission == Permission::pedantic; }

  std::vector<Fault> faults(const Facts& /*f*/) const override { return one_fault(); }

  std::optional<Route> fixed(Route route, const Facts& /*f*/, const Fault& /*fault*/) const override {
    route.allow_tensor_cores();
    return route;
  }

  Advice advise(const Situation& s) const override {
    const Op& op = s.facts.op;
    const bool fp32 = is_single_precision(op.dtype.a);
    const bool by_compute_type = op.compute_type.permission() == Permission::pedantic;
    // Each pedantic compute type follows its plain one. FP32 then also needs TF32.
    const std::string plain = by_compute_type
                                  ? (fp32 ? "CUBLAS_COMPUTE_32F_FAST_TF32"
                                          : ComputeType{Vendor::cublas, op.compute_type.number - 1}.name())
                              : fp32 ? "CUBLAS_TF32_TENSOR_OP_MATH"
                                     : "CUBLAS_DEFAULT_MATH";
    const std::string line =
        by_compute_type ? "compute_type = " + plain : formatted("cublasSetMathMode(handle, {})", plain);
    const bool by_both = by_compute_type && op.math_mode.permission(op.dtype.a) == Permission::pedantic;
    const std::string reset = "cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH)";
    std::string text =
        by_compute_type ? formatted("Pass the compute type `{}`.", plain) : formatted("Call `{}`.", line);
    if (by_both) text += formatted(" Also call `{}`.", reset);
    if (!s.under(Framework::none))
      text = "The framework does not ask for this mode: remove it from the extension that does.";
    return {
        formatted("{} forbids Tensor Cores.", by_compute_type ? op.compute_type.name() : op.math_mode.name()),
        "leaving pedantic mode",
        {text, library_code(s, line + ";\n" + (by_both ? reset + ";\n" : ""))},
        formatted("{} Pedantic mode is usually deliberate.",
                  fp32 ? kTf32Risk : "Rounding errors grow, typically about threefold.")};
  }
};

}  // namespace

const Rule& pedantic_mode = PedanticMode();

}  // namespace tcwatch::causes
