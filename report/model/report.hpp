// A judged run with its conclusions: what the renderers, the gate and the diff work from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/model/ledger.hpp"
#include "report/model/run.hpp"

namespace tcwatch {

struct SizeChange {
  std::int64_t from = 0, to = 0;

  bool operator==(const SizeChange&) const = default;
};

TCWATCH_ENUM(Language, python, shell, cpp)

// `start` runs before the model is made, and `model` after it, with that name bound to the root module.
// `line` is an example of what the line at the call site becomes.
TCWATCH_ENUM(Placement, start, model, line)

struct Snippet {
  Language language{};
  Placement where{};
  std::string code;
};

// What a fix may change in the results, beyond their rounding.
TCWATCH_ENUM(Precision, same, tf32, half)

// A fix that needs no edit of the job: a call of a function in python/tcwatch/_fixes.
struct Remedy {
  std::string label;  // "pad lm_head"
  std::string call;   // "pad_products(32001)"
  Precision precision{};
};

// One root cause. An operation with several causes appears in one finding for each.
struct Finding {
  std::string id;
  std::vector<std::string> former_ids;  // those that it has without operators' sizes
  Cause cause{};
  Verdict verdict{};             // the worst among its operations
  std::string subject;           // the value or setting at fault, from which the id derives
  bool actionable = false;       // something can be changed, and saves enough time to be worth it
  std::vector<std::string> ops;  // ids, costliest first
  std::string message;
  std::string action;  // the fix in a few words: "allowing TF32"
  std::string fix;
  std::string risk;
  std::vector<SizeChange> changes;  // every size to change, consistent with the other findings
  std::optional<Snippet> snippet;
  std::optional<Remedy> remedy;
  std::uint64_t calls = 0;
  std::optional<Nanoseconds> gpu_time_ns;
  std::optional<Nanoseconds> estimated_time_ns;
  std::optional<double> flops;
  std::optional<double> share;  // of matrix work, on the summary's basis
  std::optional<double> flops_per_second;
  std::optional<Range> estimated_saving_ns;
  std::vector<CallSite> call_sites;  // costliest first
  std::vector<std::string> layers;   // likewise
  std::string ranks;                 // says which ranks it concerns, where they differ

  // A gap that nothing explains is only advice, and yet never left out.
  bool is_prominent() const { return actionable || cause == Cause::far_from_floor; }
};

// The share of matrix work from which a finding of unknown gain is worth acting on. A missed FLOP takes many
// times as long as the others, so the bar is lower in FLOPs.
inline double actionable_share(const Ledger& ledger) {
  return ledger.measured() ? 0.02 : 0.005;
}

// The time now, divided by the time once every actionable finding is fixed.
struct Speedup : Range {
  Whole of{};
};

// A mean step, on one GPU.
struct Step {
  std::uint64_t count = 0;
  double launches = 0;
  std::optional<Nanoseconds> gpu_time_ns, wall_time_ns;
  std::optional<Range> predicted_time_ns;
};

// Of GPU time.
struct TimeShares {
  double matrix = 0, copies = 0, other = 0, collective = 0;
};

// What the job as it is would gain from a narrower type.
struct Headroom {
  DataType dtype{};
  Range speedup;
};

// As the JSON has it: all that was recorded, whether it counts or not.
struct Summary {
  Diagnosis diagnosis = Diagnosis::inconclusive;
  std::string headline;  // the diagnosis in a sentence
  Basis basis = Basis::flops;
  std::uint64_t calls = 0;
  std::uint64_t failed_calls = 0;
  std::optional<std::uint64_t> kernel_launches;                // empty when no source watched launches
  std::uint64_t estimated_launches = 0, untimed_launches = 0;  // of those
  std::optional<Nanoseconds> kernel_time_ns;
  EnumArray<Verdict, Nanoseconds> time_ns{};  // adds up to kernel_time_ns, and means nothing without it
  EnumArray<Verdict, Nanoseconds> estimated_time_ns{};  // likewise, with the untimed launches
  EnumArray<Verdict, double> flops{};
  std::optional<Nanoseconds> outside_calls_ns;
  std::optional<Range> predicted_time_ns;         // of the matrix work that has a prediction
  std::optional<Range> predicted_kernel_time_ns;  // likewise of all work that counts
  std::optional<TimeShares> time_shares;
  std::optional<Step> step;
  std::optional<double> flops_utilization;  // of the peak for their types, in the steps' wall time
  std::optional<Speedup> speedup;
  std::optional<Range> wall_speedup;
  std::vector<Headroom> headroom;
};

// Goes up when a release learns to make findings that the one before could not.
inline constexpr int kRulesVersion = 3;

struct Report : Run {
  int rules_version = 1;  // of the release that judged it
  Ledger ledger;
  Summary summary;
  std::vector<Finding> findings;  // actionable ones first, then by the time that they save
  std::vector<TriageStep> triage;
  std::vector<std::string> signal_notes;  // what the signals mean for this job, in plain words

  // Of a time over the whole run: that of one step on one GPU, or all of it where there are no steps.
  double per_step(double ns) const;
  // Every source with operations is a dry run.
  bool predicted() const;
};

}  // namespace tcwatch
