#include "report/diff/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/units.hpp"
#include "report/diff/conclusion.hpp"
#include "report/diff/execution.hpp"
#include "report/diff/price.hpp"
#include "report/diff/setup.hpp"
#include "report/model/describe.hpp"

namespace tcwatch::diff {
namespace {

// One operation's time varies more than a whole run's, and a small one's more still.
constexpr double kOpTimingNoise = 0.10;
constexpr double kLeastTimeShare = 0.002;
constexpr double kLeastSeverityStep = 0.02;

enum class Trend : std::uint8_t { none, better, worse };

Trend trend_of(double rise, double threshold) {
  return rise > threshold ? Trend::worse : rise < -threshold ? Trend::better : Trend::none;
}

double share_of(const Ops& ops, const Report& report) {
  double weight = 0;
  for (const Op* op : ops) weight += op->cost.weight;
  return report.ledger.matrix_share(weight).value_or(0);
}

Trend time_trend(const Change& change) {
  const bool timed = change.before->time_per_call_ns && change.after->time_per_call_ns;
  const auto before = timed ? change.before->time_per_call_ns : change.before->price_ns;
  const auto after = timed ? change.after->time_per_call_ns : change.after->price_ns;
  if (!before || !after) return Trend::none;
  if (change.weight * std::abs(*after - *before) / std::max(*after, *before) < kLeastTimeShare)
    return Trend::none;
  return trend_of(std::log(*after / *before), std::log1p(kOpTimingNoise));
}

Trend verdict_trend(const Change& change) {
  const auto before = severity(*change.before);
  const auto after = severity(*change.after);
  return before && after ? trend_of(*after - *before, kLeastSeverityStep) : Trend::none;
}

// A better verdict that takes longer is a regression; a worse one that takes less is neither.
Trend overall(Trend verdict, Trend time) {
  if (time == Trend::better && verdict == Trend::worse) return Trend::none;
  return time == Trend::none ? verdict : time;
}

void file_pair(Comparison& c, Change change, bool times_comparable) {
  const Execution& before = *change.before;
  const Execution& after = *change.after;
  change.differences = differences_between(before, after);
  c.precision_changed |= std::ranges::count(change.differences, "precision", &Difference::name) > 0;
  const Trend time = times_comparable ? time_trend(change) : Trend::none;
  if (change.differences.empty() && time == Trend::none) {
    ++c.unchanged;
    return;
  }
  if (before.time_per_call_ns && after.time_per_call_ns) {
    change.differences.push_back({times_comparable ? "time per call" : "time per call, at unknown sizes",
                                  duration_text(*before.time_per_call_ns),
                                  duration_text(*after.time_per_call_ns)});
  } else if (time != Trend::none) {
    change.differences.push_back(
        {"predicted time", duration_text(*before.price_ns), duration_text(*after.price_ns)});
  }
  if (before.calls != after.calls) {
    change.differences.push_back({"calls", std::to_string(before.calls), std::to_string(after.calls)});
  }
  const Trend trend = overall(verdict_trend(change), time);
  (trend == Trend::worse    ? c.regressions
   : trend == Trend::better ? c.improvements
                            : c.other_changes)
      .push_back(std::move(change));
}

// A new missed or degraded operation is a regression, unless one with the same cause disappeared, as when a
// batch size changes.
void file_unpaired(Comparison& c, std::vector<Change> changes) {
  std::set<std::string> departed;
  for (const Change& change : changes) {
    if (change.before) departed.insert(change.before->causes.begin(), change.before->causes.end());
  }
  for (Change& change : changes) {
    const Execution& only = change.latest();
    const auto side = [&](const std::optional<Execution>& execution) {
      return execution ? formatted("{}, {}", name_of(only.verdict()), counted(only.calls, "call")) : "never";
    };
    change.differences.push_back({"ran", side(change.before), side(change.after)});
    const bool fresh_fault = change.after && severity(only).value_or(0) > 0 &&
                             (only.causes.empty() || !std::ranges::includes(departed, only.causes));
    (fresh_fault ? c.regressions : c.other_changes).push_back(std::move(change));
  }
}

void file_changes(Comparison& c, const std::vector<Match>& matches, bool sizes_implied) {
  const Framework framework = std::max(framework_of(*c.before), framework_of(*c.after));
  const Hardware hardware = hardware_for_prices(*c.after);
  std::vector<Change> unpaired;
  std::set<std::string> precisions_before;
  std::set<std::string> precisions_after;
  for (const Match& whole : matches) {
    for (const Match& match : split_by_arrangement(whole)) {
      Change change{execution_of(match, match.before, framework, hardware),
                    execution_of(match, match.after, framework, hardware)};
      change.weight = std::max(share_of(match.before, *c.before), share_of(match.after, *c.after));
      if (change.before) precisions_before.merge(std::set(change.before->precisions));
      if (change.after) precisions_after.merge(std::set(change.after->precisions));
      if (change.before && change.after) {
        file_pair(c, std::move(change), match.by == MatchedBy::problem || sizes_implied);
      } else {
        unpaired.push_back(std::move(change));
      }
    }
  }
  file_unpaired(c, std::move(unpaired));
  c.precision_changed |=
      !precisions_before.empty() && !precisions_after.empty() && precisions_before != precisions_after;
}

}  // namespace

std::vector<const Finding*> findings_only_in(const Report& one, const Report& other) {
  std::set<std::string_view> others;
  for (const Finding& finding : other.findings) {
    others.insert(finding.id);
    others.insert(finding.former_ids.begin(), finding.former_ids.end());
  }
  std::vector<const Finding*> found;
  for (const Finding& finding : one.findings) {
    if (finding.actionable && !others.contains(finding.id)) found.push_back(&finding);
  }
  return found;
}

Comparison compare(const Report& before, const Report& after) {
  const std::vector<Match> matches = match_operations(before, after);
  const WorkComparison work = compare_work(matches);
  Comparison c{.before = &before, .after = &after};
  c.comparable = std::ranges::any_of(matches, [](const Match& m) { return !m.before.empty(); }) &&
                 std::ranges::any_of(matches, [](const Match& m) { return !m.after.empty(); });
  c.same_work = c.comparable && work.difference.empty();
  c.setup = setup_differences(before, after);
  c.signals = signal_differences(before, after);
  if (c.comparable) {
    c.resolved_findings = findings_only_in(before, after);
    c.new_findings = findings_only_in(after, before);
    file_changes(c, matches, c.same_work && work.mostly_sized);
  }
  for (auto* changes : {&c.regressions, &c.improvements, &c.other_changes}) {
    std::ranges::stable_sort(*changes, std::greater{}, &Change::weight);
  }
  conclude(c, work);
  return c;
}

}  // namespace tcwatch::diff
