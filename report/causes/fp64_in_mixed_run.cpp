#include "base/format.hpp"
#include "report/causes/advice/precision.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct Fp64InMixedRun final : Rule {
  static constexpr double kLeastTimeShare = 0.02;

  constexpr Fp64InMixedRun() : Rule(CauseKind::slow_form, Topic::precision) {}

  bool applies(const Facts& f) const override {
    const DataType usual = f.context.usual_type;
    return is_double_precision(f.seen.input) && usual != DataType::unknown && !is_double_precision(usual) &&
           f.context.fp64_share >= kLeastTimeShare && f.permission != Permission::emulation;
  }

  std::vector<Fault> faults(const Facts& /*f*/) const override { return one_fault(); }

  bool rules_out_tensor_cores(const Facts& f) const override {
    return f.op.kind != OpKind::gemm || !f.hardware.tensor_cores_take(f.seen.input);
  }

  void add_to_route(Route& route, const Facts& f) const override { route.other_ns += f.input_casts_ns(); }

  std::optional<Route> fixed(Route route, const Facts& f, const Fault& /*fault*/) const override {
    route.narrow_to(narrower_type(f));
    route.other_ns = std::max(route.other_ns - f.input_casts_ns(), 0.0);
    const bool tf32 = f.is_convolution() || f.context.tf32_seen_in_gemm;
    if (is_single_precision(route.problem.input) && !tf32) route.problem.units = timing::Units::cuda_cores;
    return route;
  }

  Advice advise(const Situation& s) const override {
    const DataType type = narrower_type(s.facts);
    const char* line =
        s.facts.is_convolution() ? "y = layer.to({0})(x.to({0}))\n" : "y = a.to({0}) @ b.to({0})\n";
    const std::string_view dtype = torch_dtype(type);
    return {formatted(
                "This work is FP64, although most of the job is {}.{}", name_of(s.facts.context.usual_type),
                s.under(Framework::pytorch) ? " NumPy makes float64 by default, and autocast leaves it alone."
                                            : ""),
            formatted("moving FP64 work to {}", name_of(type)),
            {formatted("Make its operands {} where they are created.{}", name_of(type), offer_emulation(s)),
             pytorch_code(s, Placement::line, format_erased(line, fmt::make_format_args(dtype)))},
            "FP64 may be deliberate, as in a solver or in geometry: compare the results."};
  }

  static DataType narrower_type(const Facts& f) {
    if (f.seen.input == DataType::complex128) return DataType::complex64;
    return is_single_precision(f.context.usual_type) ? DataType::fp32 : half_type(f);
  }
};

}  // namespace

const Rule& fp64_in_mixed_run = Fp64InMixedRun();

}  // namespace tcwatch::causes
