#include "report/analysis/analyse.hpp"

#include <tuple>

#include "base/sort.hpp"
#include "report/analysis/diagnosis.hpp"
#include "report/analysis/findings/findings.hpp"
#include "report/analysis/findings/ranks.hpp"
#include "report/analysis/judge.hpp"
#include "report/analysis/merge.hpp"
#include "report/analysis/signals/signals.hpp"
#include "report/analysis/summary.hpp"

namespace tcwatch {

Report analyse(std::vector<Run> runs, const std::function<void(Run&)>& load) {
  prepare_signals(runs, load);
  ParsedNames names;
  Report report{merge(std::move(runs), [&](Run& run) {
    load(run);
    judge(run, names);
  })};
  report.rules_version = kRulesVersion;
  report.summary = totals_of(report);
  sort_by_key(report.ops, [&](const Op& op) {
    return std::tuple(-cost_of(op, report.summary.basis), op.phase, std::string_view(op.id));
  });
  const RunFacts facts(report);
  predict_times(report, facts);
  const JobTime job = time_of(report);
  const MatrixWeight weight = matrix_weight(report);
  report.findings = find_root_causes(report, facts, job, weight.heavy);
  diagnose(report, weight, job);
  report.summary.headroom = headroom_of(facts, job);
  for (Warning& warning : rank_differences(report)) add_warning(report, std::move(warning));
  explain_signals(report);
  return report;
}

}  // namespace tcwatch
