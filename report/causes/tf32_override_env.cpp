#include <algorithm>

#include "report/causes/advice/precision.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct Tf32OverrideEnv final : Rule {
  constexpr Tf32OverrideEnv() : Rule(CauseKind::precision, Topic::precision) {}

  bool applies(const Facts& f) const override {
    return f.context.tf32_overridden && f.stays_fp32() && f.hardware.tensor_cores_take(DataType::fp32) &&
           !f.is_own_kernel() && !f.emulates();
  }

  std::vector<Fault> faults(const Facts& /*f*/) const override { return one_fault(); }

  std::optional<Route> fixed(Route route, const Facts& /*f*/, const Fault& /*fault*/) const override {
    route.allow_tensor_cores();
    return route;
  }

  Advice advise(const Situation& s) const override {
    const bool also_off = std::ranges::any_of(s.root.symptoms, [](const Symptom& one) {
      return one.facts->op.has(Cause::tf32_off) && !one.facts->is_convolution();
    });
    Fix fix{"Run `unset NVIDIA_TF32_OVERRIDE` before the job.",
            Snippet{Language::shell, Placement::start, "unset NVIDIA_TF32_OVERRIDE\n"}};
    if (also_off) {
      fix.text += " The program has TF32 off too. " + allow_tf32_in_products(s).text;
      if (s.under(Framework::pytorch)) fix.snippet->code += "export TORCH_ALLOW_TF32_CUBLAS_OVERRIDE=1\n";
    }
    return {"NVIDIA_TF32_OVERRIDE=0 turns TF32 off, whatever the program asks for.", "allowing TF32", fix,
            kTf32Risk};
  }
};

}  // namespace

const Rule& tf32_override_env = Tf32OverrideEnv();

}  // namespace tcwatch::causes
