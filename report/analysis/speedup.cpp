#include "report/analysis/speedup.hpp"

#include <algorithm>

#include "report/analysis/findings/saving.hpp"
#include "report/timing/timing.hpp"

namespace tcwatch {
namespace {

constexpr double kLeastHeadroom = 1.05;
constexpr double kLeastLeft = 0.001;  // of the time, so that a speed-up stays finite
constexpr std::int64_t kFp8Multiple = 16;

// A measurement fixes the time before. In a prediction the time afterwards, on the usual kernels, is the
// surer.
Range speedup_from(const Range& saved, const Ledger& ledger) {
  const auto ratio = [&](double time) {
    return 1 + time / std::max(ledger.whole_ns() - (ledger.measured() ? time : saved.typical),
                               kLeastLeft * ledger.whole_ns());
  };
  return {ratio(saved.low), ratio(saved.typical), ratio(saved.high)};
}

// Empty where the type is no next step for this operation.
std::optional<Route> narrowed(Route route, const Facts& f, DataType type) {
  if (!f.hardware.tensor_cores_take(type)) return std::nullopt;
  if (type == DataType::bf16) {
    if (f.seen.input != DataType::fp32) return std::nullopt;
    route.narrow_to(type);
    return route;
  }
  // FP8 serves linear layers, whose inputs are scaled and cast before each product.
  const GemmShape* s = f.gemm();
  if (!is_half_precision(f.seen.input) || s == nullptr || s->batch > 1 || s->m % kFp8Multiple != 0 ||
      s->k % kFp8Multiple != 0) {
    return std::nullopt;
  }
  const Work work = work_of(f.op.shape);
  route.problem.output = route.problem.input;
  route.problem.input = type;
  route.problem.older_kernel = false;
  route.add_pass(Motion::elementwise, work.a + work.b, element_bytes(f.seen.input) + element_bytes(type),
                 f.hardware);
  return route;
}

}  // namespace

std::optional<Range> predicted_time(const Facts& f) {
  if (f.op.verdict() == Verdict::non_matrix || !f.op.traffic.empty())
    return timing::predict_traffic(f.op, f.hardware);
  auto route = f.op.is_matrix_work() ? route_of(f) : std::nullopt;
  // The kernels beside it may have operations and times of their own.
  if (route && (f.op.gpu_time_ns() || f.context.neighbours.known())) route->other_ns = 0;
  const auto each = route ? time_of(*route, f.hardware) : std::nullopt;
  return each ? std::optional(*each * static_cast<double>(f.op.runs())) : std::nullopt;
}

std::optional<Speedup> speedup_of(const Report& report) {
  const Ledger& ledger = report.ledger;
  if (std::ranges::none_of(report.findings, &Finding::actionable)) return Speedup{{1, 1, 1}, ledger.whole};
  Range saved;
  for (const Finding& finding : report.findings) {
    if (finding.actionable) saved += finding.estimated_saving_ns.value_or(Range{});
  }
  if (saved.typical <= 0 || ledger.whole_ns() <= 0) return std::nullopt;
  return Speedup{speedup_from(saved, ledger), ledger.whole};
}

std::vector<Headroom> headroom_of(const RunFacts& facts, const Ledger& ledger) {
  std::vector<Headroom> headroom;
  for (const DataType type : {DataType::bf16, DataType::fp8_e4m3}) {
    Range saved;
    for (const Facts& f : facts) {
      const bool may_gain = f.op.verdict() == Verdict::tensor_core ||
                            (type == DataType::bf16 && f.op.verdict() != Verdict::not_applicable);
      const auto before = may_gain && f.op.counts() ? route_of(f) : std::nullopt;
      const auto after = before ? narrowed(*before, f, type) : std::nullopt;
      if (after) saved += time_saved(f, *before, *after).value_or(Range{});
    }
    if (ledger.whole_ns() > 0 && speedup_from(saved, ledger).typical >= kLeastHeadroom)
      headroom.push_back({type, speedup_from(saved, ledger)});
  }
  return headroom;
}

}  // namespace tcwatch
