#include "report/diff/conclusion.hpp"

#include <algorithm>

#include <numeric>
#include "base/format.hpp"
#include "base/units.hpp"
#include "report/diff/setup.hpp"
#include "report/model/describe.hpp"

namespace tcwatch::diff {
namespace {

constexpr double kRunTimingNoise = 0.05;
constexpr double kMostUntimed = 0.01;
constexpr double kFlopsTolerance = 0.02;
// Unmatched kernels with an unknown verdict are ignored up to this share.
constexpr double kMostUndecided = 0.05;

// The larger of the two runs' shares that lies in the chosen matches: by time where there is any, else by
// calls.
double share_of(const std::vector<Match>& matches, bool (*chosen)(const Match&)) {
  double larger = 0;
  for (const auto side : {&Match::before, &Match::after}) {
    std::array<double, 2> time{};
    std::array<double, 2> calls{};
    for (const Match& match : matches) {
      const std::size_t slot = chosen(match) ? 1 : 0;
      calls[slot] += static_cast<double>(runs_of(match.*side));
      for (const Op* op : match.*side)
        time[slot] += op->cost.provenance >= Provenance::estimated ? op->cost.ns : 0;
    }
    const auto& weight = time[0] + time[1] > 0 ? time : calls;
    if (weight[1] > 0) larger = std::max(larger, weight[1] / (weight[0] + weight[1]));
  }
  return larger;
}

double sized_flops(const std::vector<Match>& matches, Ops Match::* side) {
  double total = 0;
  for (const Match& match : matches) {
    if (match.by != MatchedBy::problem) continue;
    for (const Op* op : match.*side) total += op->flops().value_or(0);
  }
  return total;
}

std::string lack_of_time(const Report& report, std::string_view which) {
  const Ledger& ledger = report.ledger;
  if (report.predicted()) return "a dry run measures no time";
  if (!ledger.tally.time_ns || ledger.computing_ns() <= 0)
    return formatted("the {} run has no kernel times", which);
  const std::uint64_t lost = report.sampled() ? ledger.uncosted_launches : ledger.tally.untimed_launches();
  if (static_cast<double>(lost) > kMostUntimed * static_cast<double>(ledger.tally.launches) ||
      report.misses_work())
    return formatted("the {} run's recording is incomplete", which);
  const bool predicted =
      ledger.ns_by_provenance[Provenance::predicted] > kRunTimingNoise * ledger.computing_ns();
  return predicted ? formatted("part of the {} run was never timed", which) : "";
}

void conclude_from_time(Comparison& c, const WorkComparison& work) {
  const auto before = c.before->ledger.computing_ns();
  const auto after = c.after->ledger.computing_ns();
  const std::string times =
      formatted("{} of kernel time before, {} after", duration_text(before), duration_text(after));
  const double speedup = before / after;
  if (speedup < 1 + kRunTimingNoise && speedup > 1 - kRunTimingNoise) {
    c.conclusion = Conclusion::unchanged;
    c.headline =
        formatted("Same work in the same time, within {}: {}.", percent_text(kRunTimingNoise), times);
  } else if (!work.mostly_sized) {
    c.headline =
        "The same kernels ran, but a change of speed is not established: their sizes were not recorded.";
    return;
  } else if (speedup > 1 && speedup * std::min(1.0, work.flops_ratio) < 1 + kRunTimingNoise) {
    c.headline =
        "Same work but for padding, and a change of speed is not established: the time fell only as the "
        "sizes did.";
    return;
  } else {
    c.conclusion = speedup > 1 ? Conclusion::faster : Conclusion::slower;
    c.headline =
        formatted("Same work, {:.2f}x {}: {}.", std::max(speedup, 1 / speedup), name_of(c.conclusion), times);
  }
  c.speedup = speedup;
}

// A fix such as fusing attention changes the problems and keeps the FLOPs.
void add_prediction(Comparison& c) {
  const Summary& before = c.before->summary;
  const Summary& after = c.after->summary;
  if (!c.before->predicted() || !c.after->predicted()) return;
  const auto flops = [](const Summary& summary) {
    return std::reduce(summary.flops.begin(), summary.flops.end());
  };
  const bool same_flops = std::abs(flops(after) - flops(before)) <= kFlopsTolerance * flops(before);
  // Work whose verdict is unknown has no prediction, and would count as taking no time.
  const bool all_predicted =
      before.flops[Verdict::unknown] + after.flops[Verdict::unknown] <= kMostUntimed * flops(before);
  const auto [old_time, new_time, whole] = predicted_times(c);
  if (!(c.same_work || same_flops) || !all_predicted || old_time <= 0 || new_time <= 0) return;
  const double ratio = old_time / new_time;
  c.predicted_speedup = ratio;
  const std::string change =
      std::abs(ratio - 1) < kFlopsTolerance
          ? formatted("the same {}", whole)
          : formatted("{:.2f}x {} {}", std::max(ratio, 1 / ratio), ratio > 1 ? "less" : "more", whole);
  c.headline = formatted(
      "{}, predicted to take {}: {} before, {} after. A change of speed is not established: a dry run "
      "measures no time.",
      c.same_work ? "Same work" : "The same FLOPs in other operations", change, duration_text(old_time),
      duration_text(new_time));
}

void add_notes(Comparison& c, const WorkComparison& work) {
  for (const Report* report : {c.before, c.after}) {
    if (!report->ops.empty()) continue;
    for (const Warning& warning : report->warnings) c.notes.push_back(warning.message);
  }
  for (const auto& [report, which] : {std::pair(c.before, "First"), std::pair(c.after, "Second")}) {
    if (const std::string note = sampling_note(*report); !note.empty())
      c.notes.push_back(formatted("{} run: {}", which, note));
  }
  if (c.precision_changed) {
    c.notes.emplace_back(
        "The precision changed. tcwatch cannot see its effect on results: check the loss or the outputs.");
  }
  if (c.before->predicted() || c.after->predicted())
    c.notes.emplace_back("A dry run's verdicts are predictions.");
  if (std::ranges::count(c.setup, kGpuSetting, &Difference::name) > 0) {
    c.notes.emplace_back("The GPUs differ, which changes verdicts and times whatever the code does.");
  }
  if (c.same_work && work.assumed) {
    c.notes.emplace_back(
        "Some operations have no recorded sizes, and were matched by their kind and number alone.");
  }
  if (!c.signals.empty())
    c.notes.emplace_back("Activity, occupancy and power are context: a rise in them is no gain.");
}

}  // namespace

PredictedTimes predicted_times(const Comparison& c) {
  const Ledger &before = c.before->ledger, &after = c.after->ledger;
  if (before.whole != after.whole) return {before.matrix_ns(), after.matrix_ns(), "matrix time"};
  return {before.computing_ns(), after.computing_ns(), before.whole_text()};
}

WorkComparison compare_work(const std::vector<Match>& matches) {
  const auto undecided = [](const Match& match) { return match.family == kUndecidedFamily; };
  const bool skip_undecided = share_of(matches, undecided) <= kMostUndecided;
  WorkComparison work{
      .mostly_sized = share_of(matches, [](const Match& m) { return m.by != MatchedBy::problem; }) <= 0.5};
  std::uint64_t unpaired = 0;
  std::uint64_t recounted = 0;
  for (const Match& match : matches) {
    if (skip_undecided && undecided(match)) continue;
    work.assumed |= match.by == MatchedBy::family;
    if (match.before.empty() || match.after.empty()) {
      ++unpaired;
    } else if (runs_of(match.before) != runs_of(match.after)) {
      ++recounted;
    }
  }
  if (work.assumed && !work.mostly_sized) {
    work.difference = "most operations have no recorded sizes, and their kernels or launches differ";
  } else if (unpaired > 0) {
    work.difference = counted(unpaired, "matrix problem") + " ran in only one of the runs";
  } else if (recounted > 0) {
    work.difference = counted(recounted, "matrix problem") + " ran a different number of times";
  }
  if (const double before = sized_flops(matches, &Match::before); before > 0) {
    work.flops_ratio = sized_flops(matches, &Match::after) / before;
  }
  return work;
}

void conclude(Comparison& comparison, const WorkComparison& work) {
  Comparison& c = comparison;
  std::string lack = lack_of_time(*c.before, "first");
  if (lack.empty()) lack = lack_of_time(*c.after, "second");
  if (!c.comparable) {
    c.headline =
        "Nothing to compare: a run holds no matrix work. An overall change of speed is not established.";
  } else if (!c.same_work) {
    c.headline = formatted(
        "Not shown to be the same work: {}. An overall change of speed is not established; "
        "operations are compared call by call where possible.",
        work.difference);
  } else if (!lack.empty()) {
    c.headline = formatted("Same work. A change of speed is not established: {}.", lack);
  } else {
    conclude_from_time(c, work);
  }
  if (c.comparable) add_prediction(c);
  add_notes(c, work);
}

}  // namespace tcwatch::diff
