#include "base/format.hpp"
#include "report/causes/advice/precision.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct Tf32Off final : Rule {
  // Each has a setting of its own.
  static constexpr std::string_view kMatmul = "matmul";
  static constexpr std::string_view kConvolution = "convolution";
  static constexpr std::string_view kOwnKernel = "custom kernel";

  constexpr Tf32Off() : Rule(CauseKind::precision, Topic::precision) {}

  bool applies(const Facts& f) const override {
    if (!f.stays_fp32() || !f.hardware.tensor_cores_take(DataType::fp32)) return false;
    if (f.permission != Permission::unrecorded) return f.permission == Permission::same_precision;
    if (f.seen.tensor_core != false || tf32_override_env.applies(f)) return false;
    // Frameworks allow TF32 in convolutions by default, and a first layer misses Tensor Cores even then.
    const bool first_layer = f.has_few_channels() && f.conv()->groups == 1;
    // cuDNN's persistent kernels are chosen whatever the setting.
    if (f.seen.name.work == KernelWork::rnn) return false;
    if (f.is_convolution()) return !f.context.tf32_seen_in_conv && !first_layer;
    return f.is_own_kernel() || !f.context.tf32_seen_in_gemm;
  }

  std::string_view doubt(const Facts& f) const override {
    return f.permission == Permission::unrecorded && f.context.tf32_may_be_hidden && !f.is_own_kernel()
               ? "It ran on CUDA cores. Whether TF32 is off cannot be told from a table with rows that are "
                 "cut, unknown or left out."
               : "";
  }

  std::vector<Fault> faults(const Facts& f) const override {
    return one_fault(f.is_convolution() ? kConvolution : f.is_own_kernel() ? kOwnKernel : kMatmul);
  }

  std::optional<Route> fixed(Route route, const Facts& f, const Fault& /*fault*/) const override {
    route.allow_tensor_cores();
    // cuDNN joins narrow groups to fill a Tensor Core.
    if (f.has_few_channels() && f.conv()->groups > 1) route.problem.units = timing::Units::tensor_cores;
    return route;
  }

  Advice advise(const Situation& s) const override {
    const Facts& f = s.facts;
    // Inductor's kernels take their precision from PyTorch's setting.
    if (s.root.subject == kOwnKernel && !f.seen.name.by_inductor) {
      return {"A custom kernel multiplies FP32 matrices on CUDA cores.",
              "allowing TF32 in a custom kernel",
              {"In Triton, give `tl.dot` the argument `input_precision=\"tf32\"`, or `\"tf32x3\"` to keep "
               "nearly FP32's "
               "accuracy. In CUDA C++, call cuBLAS or use the `mma` instructions."},
              kTf32Risk};
    }
    const bool convolution = s.root.subject == kConvolution;
    Fix fix = convolution ? allow_tf32_in_convolutions(s) : allow_tf32_in_products(s);
    if (f.hardware.is_listed() && f.hardware.gpu->peaks.tf32 <= f.hardware.gpu->peaks.fp32 &&
        f.seen.input == DataType::fp32) {
      fix.text += " On this GPU TF32's peak equals FP32's, so half precision gains more.";
    }
    fix.text += offer_emulation(s);
    const bool inferred = f.permission == Permission::unrecorded;
    return {formatted("FP32 {} get CUDA cores because TF32 is off{}.",
                      f.op.kind == OpKind::rnn ? "recurrent layers"
                      : convolution            ? "convolutions"
                                               : "matrix multiplies",
                      inferred ? " (inferred: the setting is not recorded, and none of them used TF32)" : ""),
            convolution ? "allowing TF32 in convolutions" : "allowing TF32", fix, kTf32Risk};
  }
};

}  // namespace

const Rule& tf32_off = Tf32Off();

}  // namespace tcwatch::causes
