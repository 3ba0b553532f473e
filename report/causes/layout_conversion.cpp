#include <algorithm>

#include "base/format.hpp"
#include "report/causes/advice/channels_last.hpp"
#include "report/causes/rule.hpp"
#include "report/timing/timing.hpp"

namespace tcwatch::causes {
namespace {

struct LayoutConversion final : Rule {
  constexpr LayoutConversion() : Rule(CauseKind::kernel, Topic::shapes) {}

  bool applies(const Facts& f) const override {
    if (f.conv() != nullptr && f.conv()->layout == TensorLayout::nhwc) return false;
    if (f.op.kind == OpKind::kernel && f.context.loose_transposes <= kNotableShare) return false;
    return f.op.kernels.empty() ? is_predicted(f) : f.seen.converts_layout;
  }

  std::vector<Fault> faults(const Facts& /*f*/) const override { return one_fault(); }

  bool stands_on_cuda_cores(const Facts& /*f*/) const override { return false; }

  void add_to_route(Route& route, const Facts& /*f*/) const override { route.problem.converts_layout = true; }

  std::optional<Route> fixed(Route route, const Facts& /*f*/, const Fault& /*fault*/) const override {
    if (auto* shape = std::get_if<ConvShape>(&route.problem.shape)) shape->layout = TensorLayout::nhwc;
    route.problem.converts_layout = false;
    return route;
  }

  Advice advise(const Situation& s) const override {
    return {formatted("cuDNN {} between NCHW and NHWC around each convolution to reach Tensor Cores.",
                      s.facts.op.kernels.empty() ? "is predicted to transpose" : "transposes"),
            "channels_last", use_channels_last(s), kChannelsLastRisk};
  }

  // cuDNN's half-precision kernels want NHWC. A 1x1 filter is a plain GEMM in either layout.
  static bool is_predicted(const Facts& f) {
    const ConvShape* s = f.conv();
    if (s == nullptr || s->layout != TensorLayout::nchw || !is_half_precision(f.seen.input) ||
        is_one_dimensional(*s) || std::ranges::max(s->filter) <= 1) {
      return false;
    }
    const timing::Problem direct{.shape = *s, .input = f.seen.input, .units = timing::Units::tensor_cores};
    timing::Problem converting = direct;
    converting.converts_layout = true;
    const auto gain = timing::speedup(converting, direct, f.hardware);
    return gain && 1 - 1 / gain->typical > kNotableShare;
  }
};

}  // namespace

const Rule& layout_conversion = LayoutConversion();

}  // namespace tcwatch::causes
