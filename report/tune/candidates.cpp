#include "report/tune/candidates.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "report/causes/advice/precision.hpp"
#include "report/model/describe.hpp"

namespace tcwatch::tune {
namespace {

// Each costs a few dozen steps, or a start of a short job.
constexpr std::size_t kMostTried = 12;

std::optional<double> predicted_speedup_of(const Finding& finding, const Ledger& ledger) {
  const double whole = ledger.whole_ns();
  if (!finding.estimated_saving_ns || finding.estimated_saving_ns->typical >= whole) return std::nullopt;
  return whole / (whole - finding.estimated_saving_ns->typical);
}

std::vector<Candidate> offered_by(const Report& report) {
  std::vector<Candidate> offered;
  // FP32 work that TF32 serves well has no finding, and may still gain from autocast.
  const auto& headroom = report.summary.headroom;
  const auto half = std::ranges::find(headroom, DataType::bf16, &Headroom::dtype);
  if (half != headroom.end() && framework_of(report) == Framework::pytorch)
    offered.push_back(
        {Cause::fp32_no_mixed_precision, {}, causes::autocast_to(half->dtype), half->speedup.typical});
  for (const Finding& finding : report.findings) {
    if (!finding.actionable) continue;
    Candidate one{finding.cause, finding.layers,
                  finding.remedy.value_or(Remedy{std::string(name_of(finding.cause))}),
                  predicted_speedup_of(finding, report.ledger)};
    if (!finding.remedy) {
      one.status = Status::advice;
      one.reason = "it needs an edit: " + finding.fix;
    }
    std::erase_if(offered, [&](const Candidate& other) {
      return other.layers.empty() && other.remedy.precision == Precision::half &&
             other.remedy.call == one.remedy.call;
    });
    offered.push_back(std::move(one));
  }
  std::ranges::stable_sort(offered, std::greater{},
                           [](const Candidate& one) { return one.predicted_speedup.value_or(1); });
  return offered;
}

}  // namespace

void add_candidates(std::vector<Candidate>& candidates, const Report& report, Precision allowed) {
  for (Candidate& one : offered_by(report)) {
    const auto is_same = [&](const Candidate& other) {
      return one.status == Status::advice ? other.reason == one.reason : other.remedy.call == one.remedy.call;
    };
    if (std::ranges::any_of(candidates, is_same)) continue;
    const Precision precision = one.remedy.precision;
    if (precision > allowed) {
      one.status = Status::not_tried;
      one.reason =
          formatted("{}with other numerics: --precision {}",
                    one.predicted_speedup ? formatted("about {}, ", factor_text(*one.predicted_speedup)) : "",
                    name_of(precision));
    } else if (one.status == Status::kept && kept_calls(candidates).size() == kMostTried) {
      one.status = Status::not_tried;
      one.reason = formatted("{} others promise more", kMostTried);
    }
    candidates.push_back(std::move(one));
  }
}

std::vector<std::string> kept_calls(const std::vector<Candidate>& candidates) {
  std::vector<std::string> calls;
  for (const Candidate& one : candidates) {
    if (one.status == Status::kept) calls.push_back(one.remedy.call);
  }
  return calls;
}

}  // namespace tcwatch::tune
