#include "report/analysis/diagnosis.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/units.hpp"
#include "report/causes/rule.hpp"
#include "report/model/describe.hpp"
#include "report/model/quantities.hpp"

namespace tcwatch {
namespace {

constexpr double kMatrixHeavy = 0.1;
constexpr double kTooMuchUnknown = 0.25;
constexpr double kSmallSpeedup = 1.1;
constexpr double kMostlyIdle = 0.5;
constexpr double kWorthExplaining = 0.2;     // of the job's time
constexpr double kNotableTransposes = 0.05;  // likewise

struct Conclusion {
  Diagnosis diagnosis;
  std::string headline;
};

// Why it is too slight for Tensor Cores to matter. Empty if it is not, or if it took far longer than it
// should.
std::string_view slight_because(const Op& op) {
  if (!op.judgement || has_effect(op, Effect::lags)) return {};
  for (const Cause cause : op.judgement->causes) {
    if (const std::string_view reason = rule_of(cause).slight_because(); !reason.empty()) return reason;
  }
  return {};
}

bool any_op(const Report& report, Verdict verdict) {
  return std::ranges::find(report.ops, verdict, &Op::verdict) != report.ops.end();
}

bool lacks_tensor_cores(const Report& report) {
  return std::ranges::all_of(report.devices,
                             [](const Device& d) { return Hardware(d).has_tensor_cores == false; });
}

// "12% of matrix time", or "some matrix work" where its size is not known.
std::string portion(const Summary& summary, Verdict verdict) {
  if (summary.cost(verdict) <= 0) return "Some matrix work";
  return formatted("{} of matrix {}", percent_text(summary.cost(verdict) / summary.matrix_cost()),
                   summary.basis == Basis::time ? "time" : "FLOPs");
}

// "ran", unless the verdicts rest on rules or on a dry run.
std::string_view ran(const Report& report, Verdict verdict) {
  if (report.predicted()) return "would run";
  const auto observed = [&](const Op& op) {
    return op.verdict() == verdict && op.judgement->evidence != Evidence::rule;
  };
  return std::ranges::any_of(report.ops, observed) ? "ran" : "is predicted to run";
}

std::string speedup_sentence(const Report& report) {
  const Speedup& speedup = *report.summary.speedup;
  const Finding& first = report.findings.front();
  double all = 0;
  for (const Finding& finding : report.findings) {
    if (finding.actionable) all += finding.estimated_saving_ns.value_or(Range{}).typical;
  }
  const double part = first.estimated_saving_ns->typical / all;
  return formatted("{} {} less {} is {}within reach; {} from {}.",
                   speedup.typical < kSmallSpeedup ? "A small gain: about" : "About", speedup_text(speedup),
                   whole_text(speedup.of), report.summary.basis == Basis::time ? "" : "predicted to be ",
                   part > 0.995 ? "all of it"
                   : part > 0.5 ? "most of it"
                                : "the largest part",
                   first.action);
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
  return Conclusion{diagnosis,
                    formatted("{} {} on {}. {}", portion(summary, first.verdict), ran(report, first.verdict),
                              first.verdict == Verdict::missed ? "CUDA cores instead of Tensor Cores"
                                                               : "Tensor Cores by a slow route",
                              start)};
}

// What bounds the largest part of the work that is rightly not on Tensor Cores.
std::string slight_work(const Report& report, const JobTime& job) {
  std::map<std::string_view, double> times;
  for (const Op& op : report.ops) {
    if (const std::string_view reason = slight_because(op); !reason.empty()) times[reason] += time_of(op);
  }
  const auto largest = std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
  if (largest == times.end() || largest->second <= kWorthExplaining * job.all_ns) return "";
  return formatted(" {} of {}{} is {}.", percent_text(std::min(largest->second / job.all_ns, 1.0)),
                   report.summary.basis == Basis::time ? "" : "predicted ", whole_text(job.of),
                   largest->first);
}

// One busy rank shows that the job as a whole is not waiting.
std::string idle_gpu(const Report& report) {
  std::optional<double> busiest;
  for (const Signal& signal : report.signals) {
    if (is(signal, Quantity::gpu_activity) && is(signal, SignalScope::process) && signal.value) {
      busiest = std::max(busiest.value_or(0), *signal.value);
    }
  }
  if (!busiest || *busiest >= kMostlyIdle) return "";
  return formatted(
      "The GPU was idle for {} of this recording, so look first at start-up, input and the CPU. ",
      percent_text(1 - *busiest));
}

Conclusion not_matrix_heavy(const Report& report, const MatrixWeight& weight) {
  if (weight.share && lacks_tensor_cores(report)) {
    return {Diagnosis::not_matrix_heavy,
            "This GPU has no Tensor Cores, and the job has little work for them."};
  }
  if (weight.share) {
    return {Diagnosis::not_matrix_heavy,
            formatted(
                "Matrix work large enough for Tensor Cores is {} of kernel time, so they are not the limit.",
                percent_text(*weight.share))};
  }
  if (!report.summary.kernel_launches) {
    return {Diagnosis::inconclusive,
            "The calls seen are too small for Tensor Cores to matter, but kernels outside them were not "
            "watched."};
  }
  return {Diagnosis::not_matrix_heavy, "No matrix work large enough for Tensor Cores was seen."};
}

Conclusion conclude(const Report& report, const MatrixWeight& weight) {
  const Summary& summary = report.summary;
  if (report.ops.empty() && report.lost_work())
    return {Diagnosis::inconclusive, "The GPU work could not be recorded."};
  if (report.ops.empty()) return {Diagnosis::inconclusive, "No matrix call and no kernel was seen."};
  if (summary.calls > 0 && summary.failed_calls == summary.calls && !any_op(report, Verdict::tensor_core)) {
    return {Diagnosis::inconclusive, "Every matrix call failed, which proves nothing about Tensor Cores."};
  }
  if (!weight.heavy) return not_matrix_heavy(report, weight);
  if (auto fault = fault_found(report)) return *fault;

  const bool decided_any = any_op(report, Verdict::tensor_core) || any_op(report, Verdict::not_applicable);
  if (summary.cost(Verdict::unknown) > kTooMuchUnknown * summary.matrix_cost() ||
      (any_op(report, Verdict::unknown) && !decided_any)) {
    return {Diagnosis::inconclusive, portion(summary, Verdict::unknown) + " could not be judged."};
  }
  if (const Verdict verdict = summary.cost(Verdict::missed) > summary.cost(Verdict::degraded)
                                  ? Verdict::missed
                                  : Verdict::degraded;
      summary.cost(verdict) > summary.cost(Verdict::tensor_core)) {
    return {Diagnosis::healthy, formatted("{} is {}, but no fix is predicted to gain enough.",
                                          portion(summary, verdict), name_of(verdict))};
  }
  if (any_op(report, Verdict::tensor_core)) {
    const std::string transposes = loose_transposes(report);
    return {Diagnosis::healthy,
            formatted("{} {} on Tensor Cores, {}.", portion(summary, Verdict::tensor_core),
                      ran(report, Verdict::tensor_core),
                      transposes.empty() ? "and nothing is worth changing" : "but " + transposes)};
  }
  return {Diagnosis::healthy, lacks_tensor_cores(report)
                                  ? "This GPU has no Tensor Cores, so nothing missed them."
                                  : "CUDA cores are the right choice for this job's matrix work."};
}

}  // namespace

MatrixWeight matrix_weight(const Report& report) {
  bool any = false;
  double matrix = 0;
  double all = 0;
  for (const Op& op : report.ops) {
    const double cost = cost_of(op, report.summary.basis);
    const bool counts = op.verdict() != Verdict::non_matrix && !op.trial && slight_because(op).empty();
    any |= counts;
    if (counts) matrix += cost;
    if (cost > 0 && !op.is_collective() && !op.trial) all += cost;
  }
  if (report.summary.basis != Basis::time || all <= 0) return {std::nullopt, any};
  return {matrix / all, matrix / all >= kMatrixHeavy};
}

std::string loose_transposes(const Report& report) {
  Nanoseconds time = 0;
  for (const Op& op : report.ops)
    time += op.verdict() == Verdict::non_matrix && !op.trial ? conversion_time(op) : 0;
  const double share =
      time > 0 ? static_cast<double>(time) / static_cast<double>(report.summary.job_time_ns()) : 0;
  if (share < kNotableTransposes) return "";
  return formatted("{} of GPU time is transposes between NCHW and NHWC, which channels_last avoids",
                   percent_text(share));
}

void diagnose(Report& report, const MatrixWeight& weight, const JobTime& job) {
  Summary& summary = report.summary;
  summary.speedup = speedup_of(report, job);
  const auto [diagnosis, headline] = conclude(report, weight);
  summary.diagnosis = diagnosis;
  summary.headline = idle_gpu(report) + headline;
  if (diagnosis == Diagnosis::inconclusive) summary.speedup.reset();
  if (diagnosis == Diagnosis::healthy || diagnosis == Diagnosis::not_matrix_heavy)
    summary.headline += slight_work(report, job);
}

}  // namespace tcwatch
