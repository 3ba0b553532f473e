#include "report/signals/explain/triage.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch {
namespace {

// A question is answered "yes" only if the evidence covers this much of the matrix work.
constexpr double kMost = 0.5;
constexpr double kWorthSaying = 0.05;

struct Question {
  std::string_view text;
  Topic topic;
  bool (*cleared)(const Op&);  // whether the operation's record shows that it is free of such a fault
  std::string_view yes;
  std::string_view undecided;
};

bool on_tensor_cores(const Op& op) {
  return op.on_tensor_cores();
}

bool shape_was_checked(const Op& op) {
  return op.verdict() == Verdict::tensor_core || !std::holds_alternative<std::monostate>(op.shape);
}

bool code_was_read(const Op& op) {
  return std::ranges::any_of(op.kernels, [](const Kernel& kernel) { return kernel.code.has_value(); });
}

bool choice_was_seen(const Op& op) {
  return on_tensor_cores(op) && op.judgement->evidence != Evidence::rule;
}

std::vector<Question> questions() {
  return {
      {"Is mixed precision on?", Topic::precision, on_tensor_cores,
       "Most matrix work is in a type that Tensor Cores take, such as TF32 or BF16.",
       "The input does not show the types and modes of most matrix work."},
      {"Are the shapes aligned?", Topic::shapes, shape_was_checked,
       "No dimension, pointer or layout holds back enough work to matter.",
       "The input does not show the shapes of most matrix work."},
      {"Are the libraries and the build right?", Topic::build, code_was_read,
       "No fallback, and no code built for another GPU, holds back enough work to matter.",
       "No costly fallback was seen, but the input has no machine code by which to check the build."},
      {"Did the library's heuristic choose well?", Topic::heuristic, choice_was_seen,
       "It chose Tensor Core kernels for most matrix work.",
       "That shows only when a run on a GPU leaves the library free to choose Tensor Cores."},
  };
}

// The share of matrix work, on the summary's basis, for which `counts` holds.
template <class Predicate>
std::optional<double> matrix_share(const Report& report, Predicate counts) {
  double part = 0;
  double whole = 0;
  for (const Op& op : report.ops) {
    if (!op.is_matrix_work() || op.verdict() == Verdict::not_applicable) continue;
    whole += op.cost.weight;
    if (counts(op)) part += op.cost.weight;
  }
  return whole > 0 ? std::optional(part / whole) : std::nullopt;
}

bool has_topic(const Op& op, Topic topic) {
  return op.judgement && std::ranges::any_of(op.judgement->causes,
                                             [&](Cause cause) { return rule_of(cause).topic == topic; });
}

TriageStep answer(const Question& question, const Report& report) {
  TriageStep step{.question = std::string(question.text)};
  std::set<Cause> faults;
  for (const Finding& finding : report.findings) {
    if (finding.actionable && rule_of(finding.cause).topic == question.topic) faults.insert(finding.cause);
  }
  if (!faults.empty()) {
    const auto affected = matrix_share(report, [&](const Op& op) {
      return std::ranges::any_of(faults, [&](Cause cause) { return op.has(cause); });
    });
    std::vector<std::string> names;
    names.reserve(faults.size());
    for (const Cause cause : faults) names.emplace_back(name_of(cause));
    step.answer = false;
    step.detail = formatted("See {}", join(names, ", "));
    if (affected > 0)
      step.detail += formatted(": {} of the work that Tensor Cores could serve", percent_text(*affected));
    step.detail += '.';
  } else if (const auto held =
                 matrix_share(report, [&](const Op& op) { return has_topic(op, question.topic); });
             held >= kWorthSaying) {
    step.answer = false;
    step.detail =
        formatted("Not for {} of the work that Tensor Cores could serve, but no fix is worth it yet.",
                  percent_text(*held));
  } else if (const auto cleared = matrix_share(report, question.cleared); !cleared) {
    step.detail = report.ops.empty() ? "A counter log does not show this."
                                     : "No work was seen that Tensor Cores could serve.";
  } else if (*cleared < kMost) {
    step.detail = question.undecided;
  } else {
    step.answer = true;
    step.detail = question.yes;
  }
  return step;
}

TriageStep matrix_heavy(const Report& report) {
  TriageStep step{.question = "Is the job matrix-heavy?"};
  const Summary& summary = report.summary;
  const Ledger& ledger = report.ledger;
  if (!ledger.measured()) {
    step.detail = "That takes kernel times: record the job on a GPU with `tcwatch run -- COMMAND`.";
    return step;
  }
  const auto share = [&](Verdict verdict) { return ledger.ns_by_verdict[verdict] / ledger.gpu_ns(); };
  const double matrix = share(Verdict::tensor_core) + share(Verdict::degraded) + share(Verdict::missed);
  step.detail = formatted("{} of kernel time is work that Tensor Cores could serve",
                          percent_text(std::min(matrix, 1.0)));
  const std::pair<double, std::string_view> rest[] = {
      {share(Verdict::not_applicable), "is matrix work that suits CUDA cores"},
      {share(Verdict::unknown), "could not be judged"},
      {ledger.ns_by_category[Category::collective] / ledger.gpu_ns(),
       "is communication, which is left aside"},
  };
  for (const auto& [part, meaning] : rest) {
    if (part >= kWorthSaying) step.detail += formatted("; {} {}", percent_text(part), meaning);
  }
  step.detail += '.';
  if (summary.diagnosis != Diagnosis::inconclusive)
    step.answer = summary.diagnosis != Diagnosis::not_matrix_heavy;
  return step;
}

}  // namespace

std::vector<TriageStep> triage(const Report& report) {
  std::vector<TriageStep> steps = {matrix_heavy(report)};
  for (const Question& question : questions()) steps.push_back(answer(question, report));
  return steps;
}

}  // namespace tcwatch
