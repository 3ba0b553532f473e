#include "report/analysis/analyse.hpp"

#include <tuple>

#include "base/sort.hpp"
#include "report/analysis/diagnosis.hpp"
#include "report/analysis/findings/findings.hpp"
#include "report/analysis/findings/ranks.hpp"
#include "report/analysis/findings/unexplained.hpp"
#include "report/analysis/judge.hpp"
#include "report/analysis/merge.hpp"
#include "report/analysis/pace.hpp"
#include "report/facts/floor.hpp"
#include "report/signals/explain/signals.hpp"

namespace tcwatch {

namespace {

Summary totals_of(const Report& report) {
  Summary summary{.basis = report.ledger.basis};
  for (const Op& op : report.ops) {
    const Tally tally = op.tally();
    summary.calls += op.calls;
    summary.failed_calls += op.failed_calls;
    if (!op.kernels.empty()) accumulate(summary.kernel_launches, std::optional(tally.launches));
    summary.estimated_launches += tally.estimated_launches;
    summary.untimed_launches += tally.untimed_launches();
    summary.flops[op.verdict()] += op.flops().value_or(0);
    if (op.is_matrix_work() && op.predicted_time_ns)
      summary.predicted_time_ns = summary.predicted_time_ns.value_or(Range{}) + *op.predicted_time_ns;
    if (op.counts() && op.predicted_time_ns)
      summary.predicted_kernel_time_ns =
          summary.predicted_kernel_time_ns.value_or(Range{}) + *op.predicted_time_ns;
    if (!tally.time_ns) continue;
    accumulate(summary.kernel_time_ns, tally.time_ns);
    accumulate(summary.outside_calls_ns, std::optional(op.kind == OpKind::kernel ? *tally.time_ns : 0));
    summary.time_ns[op.verdict()] += *tally.time_ns;
    summary.estimated_time_ns[op.verdict()] += *tally.estimated_time_ns();
  }
  // A dry run always watches launches, though cuBLAS and cuDNN make none there.
  if (std::ranges::count(report.sources, SourceKind::dry_run, &Source::kind) > 0)
    summary.kernel_launches = summary.kernel_launches.value_or(0);
  return summary;
}

}  // namespace

Report analyse(std::vector<Run> runs, const std::function<void(Run&)>& load) {
  prepare_signals(runs, load);
  ParsedNames names;
  Report report{merge(std::move(runs), [&](Run& run) {
    load(run);
    judge(run, names);
    forget_unexplained(run);
  })};
  report.rules_version = kRulesVersion;
  {
    const RunFacts facts(report);
    for (std::size_t i = 0; i < report.ops.size(); ++i) {
      Op& op = report.ops[i];
      op.predicted_time_ns = predicted_time(facts[i]);
      const auto bound = bound_of(facts[i]);
      op.floor_time_ns =
          bound
              ? std::optional<Nanoseconds>(std::min(bound->floor_ns() * static_cast<double>(op.runs()), 1e18))
              : std::nullopt;
    }
    report.ledger = Ledger(report);
    report.summary = totals_of(report);
    measure_step(report, facts);
    report.findings = find_root_causes(report, facts, is_matrix_heavy(report));
    if (mark_unexplained(report)) report.findings = find_root_causes(report, facts, is_matrix_heavy(report));
    report.summary.headroom = headroom_of(facts, report.ledger);
  }
  sort_by_key(report.ops,
              [](const Op& op) { return std::tuple(-op.cost.weight, op.phase, std::string_view(op.id)); });
  diagnose(report);
  for (Warning& warning : rank_differences(report)) add_warning(report, std::move(warning));
  explain_signals(report);
  return report;
}

Report judged_again(const Report& saved) {
  Run run{saved.sources, saved.devices, saved.ops};
  for (Op& op : run.ops) static_cast<Concluded&>(op) = {};
  return analyse({std::move(run)});
}

}  // namespace tcwatch
