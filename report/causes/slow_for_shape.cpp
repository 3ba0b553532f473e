#include <algorithm>

#include "base/format.hpp"
#include "base/units.hpp"
#include "report/causes/rule.hpp"
#include "report/model/describe.hpp"
#include "report/timing/timing.hpp"

namespace tcwatch::causes {
namespace {

struct SlowForShape final : Rule {
  constexpr SlowForShape() : Rule(CauseKind::symptom, Topic::heuristic) {}

  // Time that it shared with another kernel says nothing about it, so all of that is taken off.
  bool applies(const Facts& f) const override {
    const Op& op = f.op;
    const auto each = op.time_per_run_ns();
    const bool unexplained = op.verdict() == Verdict::tensor_core || op.verdict() == Verdict::not_applicable;
    if (!unexplained || op.pooled || !each || !f.hardware.is_listed() ||
        (f.gemm() == nullptr && f.conv() == nullptr)) {
      return false;
    }
    const auto threshold = timing::slow_threshold(route_of(f)->problem, f.hardware);
    const double shared =
        static_cast<double>(op.overlapped_ns.value_or(0)) / static_cast<double>(*op.gpu_time_ns());
    return threshold && *each * (1 - shared) > *threshold * f.context.usual_slowness;
  }

  // One for each kind of problem, so that ids outlast a change of batch size.
  std::vector<Fault> faults(const Facts& f) const override {
    if (const GemmShape* s = f.gemm()) return one_fault(formatted("m={} k={}", s->m, s->k));
    if (const ConvShape* s = f.conv())
      return one_fault(formatted("c={} k={} {}", s->c, s->k, name_of(s->pass)));
    return one_fault();
  }

  std::optional<Route> fixed(Route route, const Facts& /*f*/, const Fault& /*fault*/) const override {
    route.as_predicted = true;
    return route;
  }

  Advice advise(const Situation& s) const override {
    return {message_of(s.facts),
            "a faster kernel for one shape",
            {fix_of(s)},
            "It rests on a timing. A GPU that is shared or throttled slows every kernel: check that others "
            "run at speed."};
  }

  static std::string message_of(const Facts& f) {
    const auto route = route_of(f);
    const auto each = f.op.time_per_run_ns();
    const auto usual = route ? time_of(*route, f.hardware) : std::nullopt;
    const auto bound = route ? timing::lower_bound(route->problem, f.hardware) : std::nullopt;
    if (!each || !usual || !bound) return "It ran far slower than its shape should take.";
    return formatted(
        "A call took {} on {}, at {}/s. This shape should take about {}, and the GPU's {} would allow {}.",
        duration_text(*each), short_kernel_name(main_kernel_name(f.op), 80),
        flops_text(*f.op.flops_per_second()), duration_text(usual->typical),
        bound->by_memory ? "memory" : "peak", duration_text(bound->ns));
  }

  static std::string fix_of(const Situation& s) {
    const bool pytorch = s.under(Framework::pytorch);
    const GemmShape* gemm = s.facts.gemm();
    if (gemm == nullptr) {
      return pytorch
                 ? "Try `torch.backends.cudnn.benchmark = True`, the other memory format, or a newer cuDNN."
                 : "Time cuDNN's other engines and the other layout, or try a newer cuDNN.";
    }
    const bool few_rows = gemm->batch > 1 && std::min(gemm->m, gemm->n) < 16;
    return formatted(
        "Try {}{}, or a newer cuBLAS.",
        few_rows ? "padding the short side to 16, the transposed product, " : "the transposed product, ",
        pytorch ? "`torch.compile(mode=\"max-autotune\")`" : "cuBLASLt's other algorithms");
  }
};

}  // namespace

const Rule& slow_for_shape = SlowForShape();

}  // namespace tcwatch::causes
