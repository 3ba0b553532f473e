#include "base/format.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct FrameworkFallback final : Rule {
  constexpr FrameworkFallback() : Rule(CauseKind::slow_form, Topic::build) {}

  bool applies(const Facts& f) const override {
    return f.seen.unfolds_input || f.in_scope("slow_conv") || f.in_scope("thnn_conv") ||
           f.in_scope("_convolution_nogroup");
  }

  std::vector<Fault> faults(const Facts& /*f*/) const override { return one_fault(); }

  // A GEMM of the unfolded input does not show the convolution that it came from.
  std::optional<Route> fixed(Route /*route*/, const Facts& /*f*/, const Fault& /*fault*/) const override {
    return std::nullopt;
  }

  Advice advise(const Situation& s) const override {
    const bool affected =
        s.source.framework_version.starts_with("2.9.") || s.source.framework_version.empty();
    return {
        "The framework ran a convolution by its own slow route (unfolding, then GEMMs) instead of cuDNN.",
        "letting cuDNN run the convolutions",
        by_switch(
            s,
            formatted(
                "Set `torch.backends.cudnn.enabled = True`. {}",
                affected
                    ? "PyTorch 2.9 sends some 3-D convolutions around cuDNN: use 2.8, or 2.10 or later."
                    : "If it is set, cuDNN refused this type or size: try FP16 or BF16, or a smaller batch."),
            "enable cuDNN", "enable_cudnn"),
        "The framework may have avoided cuDNN for a known fault in it: compare the results."};
  }
};

}  // namespace

const Rule& framework_fallback = FrameworkFallback();

}  // namespace tcwatch::causes
