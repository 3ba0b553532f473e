#include "base/format.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct WrongBuildArch final : Rule {
  constexpr WrongBuildArch() : Rule(CauseKind::kernel, Topic::build) {}

  // Compiled by the driver from an older generation's PTX. The libraries choose their own kernels.
  bool applies(const Facts& f) const override {
    return f.is_own_kernel() && f.seen.code && built_for(*f.seen.code) / 10 < f.hardware.capability / 10;
  }

  std::vector<Fault> faults(const Facts& /*f*/) const override { return one_fault(); }

  std::optional<Route> fixed(Route /*route*/, const Facts& /*f*/, const Fault& /*fault*/) const override {
    return std::nullopt;
  }

  Advice advise(const Situation& s) const override {
    const int capability = s.facts.hardware.capability;
    // wgmma and tcgen05 exist only in the targets that end in `a`.
    const std::string_view suffix = capability == 90 || capability / 10 == 10 ? "a" : "";
    const auto& code = s.facts.seen.code;
    const Fix fix{s.under(Framework::pytorch)
                      ? formatted("Rebuild it with `TORCH_CUDA_ARCH_LIST=\"{}{}\"`.",
                                  gpus::capability_text(capability), suffix)
                      : formatted("Rebuild it with `-gencode arch=compute_{0}{1},code=sm_{0}{1}`.",
                                  capability, suffix)};
    return {
        formatted(
            "A kernel was built for {}, and compiled from its PTX for this sm_{} GPU, so it uses none of the "
            "newer instructions.",
            code ? formatted("sm_{}", built_for(*code)) : "an older GPU", capability),
        "rebuilding a kernel for this GPU", fix,
        "None to results. It gains only if the source has a path for this GPU."};
  }

  // The capability that the source was compiled for, which is older than the code's own after a JIT
  // compilation.
  static int built_for(const sass::KernelCode& code) {
    return code.source_sm != 0 ? code.source_sm : code.architecture.sm;
  }
};

}  // namespace

const Rule& wrong_build_arch = WrongBuildArch();

}  // namespace tcwatch::causes
