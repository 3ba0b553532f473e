#include "base/format.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct HeuristicMiss final : Rule {
  static constexpr std::string_view kOwnKernel = "custom kernel";

  constexpr HeuristicMiss() : Rule(CauseKind::unexplained_miss, Topic::heuristic) {}

  bool applies(const Facts& /*f*/) const override { return true; }

  std::string_view doubt(const Facts& f) const override {
    if (f.context.sizes_may_explain && !f.op.flops_per_call() && !f.is_convolution() && !f.is_own_kernel())
      return "It ran on CUDA cores, and a table lacks the sizes and the settings that would say why.";
    const bool is_rare = static_cast<double>(f.op.launches()) <
                         kNotableShare * static_cast<double>(f.context.loose_convolutions);
    return f.op.kind == OpKind::kernel && f.seen.name.work == KernelWork::conv && is_rare
               ? "It ran on CUDA cores, as seldom as a first layer does, whose few channels would be the "
                 "reason. Its sizes were not recorded."
               : "";
  }

  std::vector<Fault> faults(const Facts& f) const override {
    if (f.is_convolution() || f.op.is_cudnn()) return one_fault("cuDNN");
    return one_fault(f.is_own_kernel() ? kOwnKernel : "cuBLAS");
  }

  std::optional<Route> fixed(Route route, const Facts& /*f*/, const Fault& /*fault*/) const override {
    route.problem.units = timing::Units::tensor_cores;
    return route;
  }

  Advice advise(const Situation& s) const override {
    if (s.root.subject == kOwnKernel) {
      return {"A custom kernel multiplies matrices on CUDA cores, in a type that Tensor Cores take.",
              "moving a custom kernel to Tensor Cores",
              {s.under(Framework::none) ? "Call cuBLAS for it, or write it with the `mma` instructions."
                                        : "Use the framework's own matrix product in its place."},
              "Sums are rounded in another order."};
    }
    const bool cudnn = s.root.subject == "cuDNN";
    const auto version = s.source.libraries.find(cudnn ? "cudnn" : "cublas");
    const std::string library =
        formatted("{} {}", s.root.subject,
                  version == s.source.libraries.end() ? "(version not recorded)" : version->second);
    const std::string action = formatted("a better kernel from {}", s.root.subject);
    if (!s.facts.op.flops_per_call()) {
      return {formatted("{} chose a CUDA-core kernel. The sizes were not recorded, so a cause in them{} "
                        "cannot be named.",
                        library, s.facts.is_convolution() ? ", such as a first layer's three channels," : ""),
              action,
              {record_sizes(s) + "."},
              "None."};
    }
    std::string_view search = cudnn ? "time cuDNN's other engines" : "time cuBLASLt's other algorithms";
    if (s.under(Framework::pytorch))
      search = cudnn ? "set `torch.backends.cudnn.benchmark = True`" : "call `torch.cuda.tunable.enable()`";
    return {
        formatted("{} chose a CUDA-core kernel, although nothing in the recorded arguments is at fault.",
                  library),
        action,
        by_switch(s, formatted("Try a newer {}, {}, or allow a larger workspace.", s.root.subject, search),
                  formatted("search {}", s.root.subject),
                  cudnn ? "search_cudnn_engines" : "search_cublas_algorithms"),
        "The library may be right that its kernel is faster for this shape: measure before and after."};
  }
};

}  // namespace

const Rule& heuristic_miss = HeuristicMiss();

}  // namespace tcwatch::causes
