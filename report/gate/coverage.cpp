#include "report/gate/coverage.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/units.hpp"
#include "report/analysis/diagnosis.hpp"
#include "report/model/describe.hpp"

namespace tcwatch::gate {
namespace {

// A search for an algorithm makes some calls fail, but not most.
constexpr double kMostFailed = 0.5;
constexpr std::size_t kMostWarnings = 5;

double fraction(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : std::min(1.0, static_cast<double>(part) / static_cast<double>(whole));
}

std::string nothing_observed(const Report& report) {
  if (report.lost_work()) return "The GPU work could not be recorded, so nothing could be checked.";
  if (!report.signals.empty()) {
    return "The input holds counters but no operations, so nothing could be checked. Record the job with "
           "`tcwatch run`.";
  }
  return "No matrix call and no kernel was observed. Make sure that the job reached the GPU and was "
         "recorded.";
}

void check_failures(const Report& report, Coverage& coverage) {
  const Tally& all = report.ledger.tally;
  if (all.failed_calls == 0) return;
  const bool most = fraction(all.failed_calls, all.calls) > kMostFailed;
  (most ? coverage.blockers : coverage.gaps)
      .push_back(formatted("{} of {} failed, and a failed call proves nothing.", all.failed_calls,
                           counted(all.calls, "matrix call")));
}

// Dropped records are counted and have a budget. Any other incomplete recording lost an unknown amount.
void check_endings(const Report& report, const Policy& policy, Coverage& coverage) {
  const auto is_partial = [](const Source& source) {
    return !source.complete && source.dropped_records == 0;
  };
  const std::string why = report.why_cut_short();
  if (why.empty() && std::ranges::none_of(report.sources, is_partial) &&
      report.worst_warning() == Warning::Effect::none) {
    return;
  }
  const std::string text =
      (why.empty() ? "The recording is incomplete" : why) + ", so part of the work was not seen.";
  if (policy.allow_incomplete) {
    coverage.gaps.push_back(text);
  } else {
    coverage.blockers.push_back(text + " If that is on purpose, pass --allow-incomplete.");
  }
}

void pass_on_warnings(const Report& report, Coverage& coverage) {
  const std::size_t shown = std::min(report.warnings.size(), kMostWarnings);
  for (std::size_t i = 0; i < shown; ++i) coverage.gaps.push_back(report.warnings[i].message);
  if (shown < report.warnings.size()) {
    coverage.gaps.push_back(
        formatted("The report has {}.", counted(report.warnings.size() - shown, "more warning")));
  }
}

void check_losses(const Report& report, const Policy& policy, Coverage& coverage) {
  const Tally& all = report.ledger.tally;
  std::uint64_t dropped = 0;
  for (const Source& source : report.sources)
    dropped += std::max(source.dropped_records, source.untimed_in_windows);
  // A dropped record's launch may still have been counted, without its time.
  const std::uint64_t untimed = report.ledger.measured() && !report.sampled() ? all.untimed_launches() : 0;
  const std::uint64_t lost = std::max(dropped, untimed);
  if (lost == 0) return;
  const std::uint64_t launches = all.launches;
  const std::uint64_t outside_windows = report.sampled() ? all.untimed_launches() : 0;
  const double share = fraction(lost, launches - std::min(launches, outside_windows) + lost - untimed);
  const double limit = policy.max_lost.value_or(kDefaultMaxLost);
  (share > limit ? coverage.blockers : coverage.gaps)
      .push_back(formatted("The recording is incomplete: {} lost or untimed, {} of all (--max-lost is {}).",
                           counted(lost, "kernel record"), percent_text(share), percent_text(limit)));
}

void check_unknown(const Workload& work, const Policy& policy, Coverage& coverage) {
  Ops unknown;
  Ops unweighed;  // as a dry run's lone kernels are: they have no FLOPs, and must not count as nothing
  for (const Op* op : work.ops()) {
    if (op->verdict() == Verdict::unknown) (work.weighs(*op) ? unknown : unweighed).push_back(op);
  }
  if (unknown.empty() && unweighed.empty()) return;
  const double by_cost = work.share(unknown);
  const double by_count = total_runs(unweighed) / total_runs(work.ops());
  const double share = std::max(by_cost, by_count);
  const double limit = policy.max_unknown.value_or(kDefaultMaxUnknown);
  // In a job that is not matrix-heavy, the unknown work is too small to matter.
  const bool matters = share > limit && work.report().summary.diagnosis != Diagnosis::not_matrix_heavy;
  (matters ? coverage.blockers : coverage.gaps)
      .push_back(formatted("The verdict is unknown for {} of {} (--max-unknown is {}).", percent_text(share),
                           by_count > by_cost ? "matrix calls and launches" : work.unit(),
                           percent_text(limit)));
}

}  // namespace

Coverage coverage_of(const Workload& work, const Policy& policy) {
  const Report& report = work.report();
  Coverage coverage;
  pass_on_warnings(report, coverage);
  if (std::ranges::none_of(report.ops,
                           [](const Op& op) { return op.counts() && op.calls + op.launches() > 0; })) {
    coverage.blockers.push_back(nothing_observed(report));
    return coverage;
  }
  if (std::string note = sampling_note(report); !note.empty()) coverage.gaps.push_back(std::move(note));
  check_failures(report, coverage);
  check_endings(report, policy, coverage);
  check_losses(report, policy, coverage);
  check_unknown(work, policy, coverage);
  if (work.ops().empty() && coverage.blockers.empty()) {
    const bool ran =
        std::ranges::any_of(report.ops, [](const Op& op) { return op.counts() && op.runs() > 0; });
    (ran ? coverage.gaps : coverage.blockers).emplace_back("No matrix work was seen to run.");
  }
  if (report.summary.diagnosis == Diagnosis::inconclusive && coverage.blockers.empty() &&
      !policy.max_unknown && (report.why_cut_short().empty() || is_undecided(report))) {
    coverage.blockers.push_back("The report's own diagnosis is inconclusive. " + report.summary.headline);
  }
  return coverage;
}

}  // namespace tcwatch::gate
