#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "report/causes/wasteful_form.hpp"

namespace tcwatch::causes {
namespace {

struct CastsAroundProduct final : WastefulForm {
  static constexpr double kNearlyEachCall = 0.9;

  constexpr CastsAroundProduct() : WastefulForm(Topic::none) {}

  static bool is_fp8(const Facts& f) {
    return f.seen.input == DataType::fp8_e4m3 || f.seen.input == DataType::fp8_e5m2;
  }

  static double uses_of(double elements, const Facts& f) {
    const auto found = f.context.runs_by_operand.find({f.seen.input, elements});
    return found == f.context.runs_by_operand.end() ? 0 : found->second;
  }

  static auto cast_into(DataType type) {
    return [type](const Neighbours::Pass& pass) { return pass.is_cast() && pass.traffic->to == type; };
  }

  // For each call. A weight that is trained must be cast, and then its gradient is cast back.
  static double weight_cast_ns(const Facts& f) {
    const Neighbours& around = f.context.neighbours;
    const double weights = work_of(f.op.shape).a, uses = uses_of(weights, f);
    // A linear layer's weight is the transposed operand.
    if (f.gemm()->trans_a != Transpose::transpose && f.op.by_layer.empty()) return 0;
    const auto narrows = [&](const Neighbours::Pass& pass) {
      return cast_into(f.seen.input)(pass) && pass.traffic->from == DataType::fp32;
    };
    const bool each_call = uses > 1 && around.launches_on(weights, narrows) >= kNearlyEachCall * uses;
    return each_call && around.launches_on(weights, cast_into(DataType::fp32)) == 0
               ? around.time_on(weights, narrows) / uses
               : 0;
  }

  // For each call: the search for a scale, the scaling and the cast, of both operands.
  static double quantising_ns(const Facts& f) {
    constexpr std::array kSteps{"aten::abs",  "aten::amax", "aten::max",   "aten::linalg_vector_norm",
                                "aten::mul",  "aten::div",  "aten::clamp", "aten::_to_copy",
                                "aten::copy_"};
    const Neighbours& around = f.context.neighbours;
    const Work work = work_of(f.op.shape);
    double time = 0;
    for (const double elements : {work.a, work.b}) {
      const double casts = around.launches_on(elements, cast_into(f.seen.input));
      for (const std::string_view step : kSteps) {
        const auto named = [&](const Neighbours::Pass& pass) { return pass.traffic->name == step; };
        time += around.time_on(elements, named) * casts /
                std::max({around.launches_on(elements, named), casts, 1.0}) /
                std::max(uses_of(elements, f), 1.0);
      }
    }
    return time;
  }

  static double casts_ns(const Facts& f) {
    if (!f.context.neighbours.known() || f.gemm() == nullptr || f.gemm()->batch > 1 || f.is_hidden_product())
      return 0;
    if (is_fp8(f)) return quantising_ns(f);
    return is_half_precision(f.seen.input) && !is_backward(f.op) ? weight_cast_ns(f) : 0;
  }

  bool applies(const Facts& f) const override { return casts_ns(f) > 0; }

  // In a single forward pass, a weight that is trained looks the same.
  bool is_only_advice(const Facts& f) const override { return !is_fp8(f) && !f.context.repeats; }

  std::vector<Fault> faults(const Facts& f) const override { return one_fault(is_fp8(f) ? "fp8" : ""); }

  bool replaces(const Rule& /*other*/) const override { return false; }

  void add_to_route(Route& route, const Facts& f) const override { route.other_ns += casts_ns(f); }

  void rewrite(Route& route, const Facts& f) const override {
    if (is_fp8(f)) route.narrow_to(DataType::bf16);
  }

  Advice advise(const Situation& s) const override {
    if (is_fp8(s.facts)) {
      return {"Scaling and casting the operands to FP8 takes longer than FP8 saves at these sizes.",
              "keeping small layers in BF16",
              {"Leave these layers in BF16, or let `torch.compile` fuse their quantisation."},
              "Their weights take twice the memory."};
    }
    const std::string_view type = s.facts.seen.input == DataType::bf16 ? "bfloat16" : "half";
    return {
        "Weights that are not being trained are cast from FP32 again at each call. Autocast keeps no copy "
        "under `inference_mode`, of a frozen weight, or once its block ends.",
        "casting weights once",
        {formatted("Store these layers' weights in the type that they are used in: `layer.{}()`.", type)},
        "A weight that something updates, as a moving average is, needs its FP32 copy too. A checkpoint "
        "saved afterwards has the narrower type."};
  }
};

}  // namespace

const Rule& casts_around_product = CastsAroundProduct();

}  // namespace tcwatch::causes
