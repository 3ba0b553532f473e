#include <algorithm>

#include "base/format.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/wasteful_form.hpp"

namespace tcwatch::causes {
namespace {

struct ConvAsLinear final : WastefulForm {
  static constexpr double kFarSlower = 3;

  // Its windows do not overlap, and leave nothing out.
  static bool tiles_its_input(const ConvShape& s) {
    for (std::size_t i = 0; i < std::min<std::size_t>(s.dimensions, s.filter.size()); ++i) {
      const bool is_whole = s.filter.at(i) == s.input.at(i);
      if ((!is_whole && s.stride.at(i) != s.filter.at(i)) || s.padding.at(i) != 0 || s.dilation.at(i) > 1)
        return false;
    }
    return s.groups == 1 && s.dimensions > 0;
  }

  // cuDNN has good kernels for an image's patches and for 1x1 filters, so only a timing counts against those.
  bool applies(const Facts& f) const override {
    const ConvShape* s = f.conv();
    if (s == nullptr || !tiles_its_input(*s)) return false;
    const auto measured = f.op.time_per_run_ns();
    const bool is_transposed =
        f.op.phase != Phase::unknown && (f.op.phase == Phase::forward) != (s->pass == Pass::forward);
    const bool is_usual = std::ranges::max(s->filter) <= 1 || (s->dimensions < 3 && s->filter != s->input);
    if (is_transposed || (is_usual && !measured)) return false;
    const auto before = route_of(f);
    const auto after = before ? fixed(*before, f, {}) : std::nullopt;
    const auto as_gemm = after ? time_of(*after, f.hardware) : std::nullopt;
    const auto usual = before ? time_of(*before, f.hardware) : std::nullopt;
    return as_gemm && usual &&
           (measured ? *measured / f.context.usual_slowness : usual->typical) > kFarSlower * as_gemm->typical;
  }

  void rewrite(Route& route, const Facts& f) const override {
    const ConvShape s = f.conv() != nullptr ? *f.conv() : ConvShape{.k = 1};
    const Work work = work_of(s);
    const auto per_channel = [&](double elements) {
      return static_cast<std::int64_t>(elements) / std::max<std::int64_t>(s.k, 1);
    };
    GemmShape gemm{s.k, per_channel(work.d), per_channel(work.b), s.pass == Pass::backward ? 2 : 1};
    if (s.pass == Pass::backward_data) std::swap(gemm.m, gemm.k);
    if (s.pass == Pass::backward_filter) std::swap(gemm.n, gemm.k);
    route.problem = {gemm, route.problem.input, route.problem.output,
                     is_half_precision(route.problem.input) || f.context.tf32_seen_in_gemm
                         ? timing::Units::tensor_cores_allowed
                         : timing::Units::cuda_cores};
    route.as_predicted = true;
    if (s.filter != s.input)
      route.add_pass(Motion::copy, work.a, 2 * element_bytes(f.seen.input), f.hardware);
  }

  static std::int64_t patch_size(const Facts& f) {
    return f.conv() == nullptr
               ? 0
               : static_cast<std::int64_t>(work_of(f.op.shape).b) / std::max<std::int64_t>(f.conv()->k, 1);
  }

  Advice advise(const Situation& s) const override {
    return {
        "This convolution's windows do not overlap, so it is a plain GEMM, which is several times faster "
        "than cuDNN's kernel for it.",
        "computing a convolution as a linear layer",
        automatic(
            s,
            s.under(Framework::pytorch)
                ? "Reshape the input to a row for each patch, and call `F.linear(rows, "
                  "conv.weight.flatten(1), "
                  "conv.bias)`."
                : "Store the input as a row for each patch, and multiply that by the flattened filters.",
            {"conv as linear", formatted("convolve_as_linear({})", sizes_text(s, patch_size))}),
        kOtherRounding};
  }
};

}  // namespace

const Rule& conv_as_linear = ConvAsLinear();

}  // namespace tcwatch::causes
