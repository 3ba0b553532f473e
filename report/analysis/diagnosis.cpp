#include "report/analysis/diagnosis.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/units.hpp"
#include "report/analysis/pace.hpp"
#include "report/causes/rule.hpp"
#include "report/model/describe.hpp"

namespace tcwatch {
namespace {

constexpr double kMatrixHeavy = 0.1;
constexpr double kTooMuchUnknown = 0.25;
constexpr double kSmallSpeedup = 1.1;
constexpr double kWorthExplaining = 0.2;  // of the job's time

struct Conclusion {
  Diagnosis diagnosis;
  std::string headline;
};

// What bounds work that Tensor Cores cannot help. Empty for other work, and if it took far longer than it
// should.
std::string_view real_limit(const Op& op) {
  if (!op.judgement || is_too_slow(op)) return {};
  for (const Cause cause : op.judgement->causes) {
    if (const std::string_view limit = rule_of(cause).real_limit(); !limit.empty()) return limit;
  }
  return {};
}

bool could_use_tensor_cores(const Op& op) {
  return op.cost.category == Category::matrix && real_limit(op).empty();
}

// Of the time, communication aside. Empty without one.
std::optional<double> heavy_share(const Report& report) {
  const double all = report.ledger.gpu_ns() - report.ledger.ns_by_category[Category::collective];
  if (!report.ledger.measured() || all <= 0) return std::nullopt;
  double heavy = 0;
  for (const Op& op : report.ops) heavy += could_use_tensor_cores(op) ? op.cost.ns : 0;
  return heavy / all;
}

bool any_op(const Report& report, Verdict verdict) {
  return std::ranges::any_of(report.ops,
                             [&](const Op& op) { return op.counts() && op.verdict() == verdict; });
}

bool lacks_tensor_cores(const Report& report) {
  return std::ranges::all_of(report.devices,
                             [](const Device& d) { return Hardware(d).has_tensor_cores == false; });
}

// "12% of matrix time", or "some matrix work" where its size is not known.
std::string portion(const Ledger& ledger, Verdict verdict) {
  const double weight = ledger.weight_by_verdict[verdict];
  return weight > 0 ? ledger.share_text(*ledger.matrix_share(weight)) : "Some matrix work";
}

// "ran", unless the verdicts rest on rules or on a dry run.
std::string_view ran(const Report& report, Verdict verdict) {
  if (report.predicted()) return "would run";
  const auto observed = [&](const Op& op) {
    return op.counts() && op.verdict() == verdict && op.judgement->evidence != Evidence::rule;
  };
  return std::ranges::any_of(report.ops, observed) ? "ran" : "is predicted to run";
}

std::string speedup_sentence(const Report& report) {
  const Speedup& speedup = *report.summary.speedup;
  std::string action = report.findings.front().action;
  if (action.find('_') >= action.find(' ')) action[0] = static_cast<char>(std::toupper(action[0]));
  const auto others =
      static_cast<std::uint64_t>(std::ranges::count_if(report.findings, &Finding::actionable) - 1);
  const double time = report.per_step(report.ledger.whole_ns());
  const std::string times =
      formatted("from {} to {}", duration_text(time), duration_text(time / speedup.typical));
  return formatted("{}{} would cut {} by {}{}: {}{}.", action,
                   others > 0 ? formatted(", with {},", counted(others, "smaller fix")) : "",
                   report.ledger.whole_text(), speedup.typical < kSmallSpeedup ? "only " : "",
                   speedup_text(speedup), report.summary.step ? "a step " + times : times + " in all",
                   report.ledger.measured() ? "" : ", as predicted");
}

// The first finding decides, so that the two never disagree.
std::optional<Conclusion> fault_found(const Report& report) {
  if (report.findings.empty() || !report.findings.front().actionable) return std::nullopt;
  const Finding& first = report.findings.front();
  const Summary& summary = report.summary;
  const Diagnosis diagnosis = first.verdict == Verdict::missed ? Diagnosis::missed : Diagnosis::degraded;
  if (first.estimated_saving_ns && summary.speedup) return Conclusion{diagnosis, speedup_sentence(report)};
  const std::string start = formatted("Start with {}; its gain cannot be predicted.", first.action);
  if (first.verdict != Verdict::missed && first.verdict != Verdict::degraded) {
    return Conclusion{Diagnosis::healthy,
                      "Nothing missed Tensor Cores, but a kernel is slower than it need be. " + start};
  }
  return Conclusion{
      diagnosis,
      formatted("{} {} on {}. {}", portion(report.ledger, first.verdict), ran(report, first.verdict),
                first.verdict == Verdict::missed ? "CUDA cores instead of Tensor Cores"
                                                 : "Tensor Cores by a slow route",
                start)};
}

// What bounds the largest part of the work that is rightly not on Tensor Cores.
std::string excused_work(const Report& report) {
  const Ledger& ledger = report.ledger;
  std::map<std::string_view, double> times;
  for (const Op& op : report.ops) {
    if (const std::string_view limit = real_limit(op); !limit.empty() && op.counts())
      times[limit] += op.cost.ns;
  }
  const auto largest = std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
  if (largest == times.end() || largest->second <= kWorthExplaining * ledger.whole_ns()) return "";
  return formatted(" {} of {}{} is {}.", percent_text(std::min(largest->second / ledger.whole_ns(), 1.0)),
                   report.ledger.measured() ? "" : "predicted ", report.ledger.whole_text(), largest->first);
}

Conclusion not_matrix_heavy(const Report& report) {
  const auto share = heavy_share(report);
  if (share && lacks_tensor_cores(report)) {
    return {Diagnosis::not_matrix_heavy,
            "This GPU has no Tensor Cores, and the job has little work for them."};
  }
  if (share) {
    return {Diagnosis::not_matrix_heavy,
            formatted(
                "Matrix work large enough for Tensor Cores is {} of kernel time, so they are not the limit.",
                percent_text(*share))};
  }
  if (!report.summary.kernel_launches) {
    return {Diagnosis::inconclusive,
            "The calls seen are too small for Tensor Cores to matter, but kernels outside them were not "
            "watched."};
  }
  return {Diagnosis::not_matrix_heavy, "No matrix work large enough for Tensor Cores was seen."};
}

// The largest unknown operation, and what would settle it.
std::string largest_unknown(const Report& report) {
  const auto op = std::ranges::find_if(
      report.ops, [](const Op& one) { return one.is_matrix_work() && one.verdict() == Verdict::unknown; });
  if (op == report.ops.end() || op->kernels.empty()) return "";
  const bool imported = !report.sources.at(op->by_source.front().source).trace;
  const std::string_view remedy =
      !Hardware(report.devices.at(op->device)).has_tensor_cores ? "name the GPU with --gpu"
      : imported ? "record the job with `tcwatch run -- COMMAND`, which reads kernels' code and calls' sizes"
      : op->main_kernel()->code ? "profile it with `ncu --csv --page raw --log-file ncu.csv COMMAND`, and "
                                  "give tcwatch that file too"
                                : "give the library that holds it to `tcwatch scan`";
  return formatted(" The largest unknown kernel is {}. To settle it, {}.",
                   short_kernel_name(main_kernel_name(*op), 80), remedy);
}

std::optional<Conclusion> unexplained(const Report& report) {
  double time = 0, floor = 0;
  for (const Op& op : report.ops) {
    if (!has_cause_of_kind(op, CauseKind::gap)) continue;
    time += op.cost.ns;
    floor += static_cast<double>(op.floor_time_ns.value_or(0));
  }
  if (floor <= 0) return std::nullopt;
  return Conclusion{Diagnosis::unexplained,
                    formatted("{} of {}{} goes to matrix work that takes {} the least that this GPU needs "
                              "for it, and no known cause says why.",
                              percent_text(std::min(time / report.ledger.whole_ns(), 1.0)),
                              report.ledger.measured() ? "" : "predicted ", report.ledger.whole_text(),
                              factor_text(time / floor))};
}

Conclusion conclude(const Report& report) {
  const Tally& calls = report.ledger.tally;
  const auto& weights = report.ledger.weight_by_verdict;
  if (report.ops.empty() && report.lost_work())
    return {Diagnosis::inconclusive, "The GPU work could not be recorded."};
  if (report.ops.empty()) return {Diagnosis::inconclusive, "No matrix call and no kernel was seen."};
  if (calls.calls > 0 && calls.failed_calls == calls.calls && !any_op(report, Verdict::tensor_core)) {
    return {Diagnosis::inconclusive, "Every matrix call failed, which proves nothing about Tensor Cores."};
  }
  if (!is_matrix_heavy(report)) return not_matrix_heavy(report);
  if (auto fault = fault_found(report)) return *fault;

  const bool decided_any = any_op(report, Verdict::tensor_core) || any_op(report, Verdict::not_applicable);
  double on_cuda_cores = 0;  // GEMMs, for a reason that cannot be told
  for (const Op& op : report.ops) {
    const Kernel* main =
        op.verdict() == Verdict::unknown && !op.judgement->suspect ? op.main_kernel() : nullptr;
    if (main != nullptr && main->tensor_core == false && main->parsed.work == KernelWork::gemm)
      on_cuda_cores += op.cost.weight;
  }
  if (weights[Verdict::unknown] > kTooMuchUnknown * report.ledger.matrix_weight() ||
      on_cuda_cores > actionable_share(report.ledger) * report.ledger.all_weight() ||
      (any_op(report, Verdict::unknown) && !decided_any)) {
    return {Diagnosis::inconclusive, portion(report.ledger, Verdict::unknown) + " could not be judged."};
  }
  if (auto gap = unexplained(report)) return *gap;
  if (const Verdict verdict =
          weights[Verdict::missed] > weights[Verdict::degraded] ? Verdict::missed : Verdict::degraded;
      weights[verdict] > weights[Verdict::tensor_core]) {
    return {Diagnosis::healthy, formatted("{} is {}, but no fix is predicted to gain enough.",
                                          portion(report.ledger, verdict), name_of(verdict))};
  }
  if (any_op(report, Verdict::tensor_core)) {
    return {Diagnosis::healthy,
            formatted("{} {} on Tensor Cores, and nothing is worth changing.",
                      portion(report.ledger, Verdict::tensor_core), ran(report, Verdict::tensor_core))};
  }
  return {Diagnosis::healthy, lacks_tensor_cores(report)
                                  ? "This GPU has no Tensor Cores, so nothing missed them."
                                  : "CUDA cores are the right choice for this job's matrix work."};
}

}  // namespace

bool is_matrix_heavy(const Report& report) {
  const auto share = heavy_share(report);
  return share ? *share >= kMatrixHeavy : std::ranges::any_of(report.ops, could_use_tensor_cores);
}

bool is_undecided(const Report& report) {
  return conclude(report).diagnosis == Diagnosis::inconclusive;
}

void diagnose(Report& report) {
  Summary& summary = report.summary;
  summary.speedup = speedup_of(report);
  auto [diagnosis, headline] = conclude(report);
  if (const std::string why = report.why_cut_short(); !why.empty() && !report.ops.empty()) {
    const bool found_fault = diagnosis == Diagnosis::missed || diagnosis == Diagnosis::degraded;
    headline = formatted(
        "{}, so part of the work was not seen. {}", why,
        found_fault || diagnosis == Diagnosis::inconclusive ? headline : "The rest shows nothing to fix.");
    if (!found_fault) diagnosis = Diagnosis::inconclusive;
  }
  summary.diagnosis = diagnosis;
  summary.headline = headline;
  if (diagnosis == Diagnosis::inconclusive) {
    summary.speedup.reset();
    summary.headline += largest_unknown(report);
  }
  if (diagnosis == Diagnosis::healthy || diagnosis == Diagnosis::not_matrix_heavy)
    summary.headline += excused_work(report);
  summary.wall_speedup = wall_speedup_of(report);
  summary.headline += pace_note(report);
}

}  // namespace tcwatch
