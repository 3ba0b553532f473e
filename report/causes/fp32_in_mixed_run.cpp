#include <algorithm>
#include "base/format.hpp"
#include "base/text.hpp"
#include "report/causes/advice/precision.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/advice/source.hpp"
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
    if (was_widened(f)) route.problem.output = DataType::fp32;
    route.other_ns = std::max(route.other_ns - f.input_casts_ns(), 0.0);
    return route;
  }

  Advice advise(const Situation& s) const override {
    const bool framework = !s.under(Framework::none);
    Advice advice{
        formatted(
            "This work is FP32, although most of the job is half precision{}.",
            s.under(Framework::pytorch) ? ": it lies outside autocast, or its operands were cast up" : ""),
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
    const auto widened = [](const Symptom& one) { return was_widened(*one.facts); };
    if (s.under(Framework::pytorch) && std::ranges::any_of(s.root.symptoms, widened))
      return keep_the_fp32_result(s);
    if (framework && !s.uses("peft")) advice.fix.text += " Remove any cast to FP32 before it.";
    // Without the operators' sizes, such a cast cannot be seen.
    if (s.under(Framework::pytorch) && s.facts.gemm() != nullptr && !s.facts.context.neighbours.known())
      advice.fix.text += " `torch.mm(a, b, out_dtype=torch.float32)` still gives an FP32 result.";
    if (s.facts.op.has(Cause::tf32_off)) advice.fix.text += " If it must stay FP32, allow TF32.";
    advice.fix.text += missing_kernels(s);
    return advice;
  }

  // Both operands are cast up from half precision. A weight's gradient may be cast likewise, but is no
  // operand.
  static bool was_widened(const Facts& f) {
    const auto is_cast_up = [&](double elements) {
      return f.context.neighbours.time_on(elements, [](const Neighbours::Pass& pass) {
        return pass.is_cast() && is_half_precision(pass.traffic->from) && pass.traffic->to == DataType::fp32;
      }) > 0;
    };
    const Work work = work_of(f.op.shape);
    const auto in_adapter = [](const std::string& layer) { return contains(layer, "lora_"); };
    return f.gemm() != nullptr && !is_backward(f.op) && is_cast_up(work.a) && is_cast_up(work.b) &&
           std::ranges::none_of(f.op.layers, in_adapter);
  }

  static Advice keep_the_fp32_result(const Situation& s) {
    const bool trains =
        std::ranges::any_of(s.root.symptoms, [](const Symptom& one) { return is_backward(one.facts->op); });
    const bool batched = s.facts.gemm() != nullptr && s.facts.gemm()->batch > 1;
    const std::string_view product = trains    ? "ProductInFp32.apply(a, b)"
                                     : batched ? "torch.bmm(a, b, out_dtype=torch.float32)"
                                               : "torch.mm(a, b, out_dtype=torch.float32)";
    const std::string line = formatted("y = {}  # {}-D, and not cast to FP32\n", product, batched ? 3 : 2);
    return {"This work is FP32, although its operands are cast up from half precision just before it.",
            "multiplying in half precision with `out_dtype`",
            {formatted("Drop the casts, and pass `out_dtype=torch.float32` to `torch.{}`, which keeps the "
                       "FP32 result (PyTorch 2.8 or later).{}",
                       batched ? "bmm" : "mm", missing_kernels(s)),
             pytorch_code(s, Placement::line, definitions_for(line) + line)},
            trains ? "The result changes only by rounding, but its gradient is narrowed to half precision."
                   : "Sums are rounded in another order."};
  }
};

}  // namespace

const Rule& fp32_in_mixed_run = Fp32InMixedRun();

}  // namespace tcwatch::causes
