#include "report/render/prometheus/prometheus_report.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "report/render/prometheus/exposition.hpp"
#include "report/signals/quantities.hpp"

namespace tcwatch {
namespace {

void add_state(const Report& report, Exposition& out) {
  out.begin("diagnosis", "1 for the job's diagnosis, and 0 for the others.");
  for (const Diagnosis diagnosis : kEnumValues<Diagnosis>)
    out.add(diagnosis == report.summary.diagnosis, {{"diagnosis", name_of(diagnosis)}});
  out.begin("complete", "0 while the job runs, and after a kill or lost records.");
  out.add(std::ranges::all_of(report.sources, &Source::complete));
  out.begin("predicted", "1 if the verdicts come from a dry run, and not from a GPU.");
  out.add(report.predicted());
}

void add_totals(const Report& report, Exposition& out) {
  if (report.ops.empty()) return;
  const Summary& summary = report.summary;
  out.begin("calls_total", "Matrix calls, failed ones included.");
  out.add(summary.calls);
  out.begin("failed_calls_total", "Matrix calls that failed.");
  out.add(summary.failed_calls);
  out.begin("kernel_launches_total",
            "Kernel launches. An estimate for those between a sampled run's windows.");
  out.add(summary.kernel_launches);
  out.begin("timed_launches_total", "Kernel launches whose time was measured.");
  if (summary.kernel_launches) out.add(*summary.kernel_launches - summary.untimed_launches);
  out.begin("kernel_seconds_total", kKernelSecondsHelp);
  for (const Verdict verdict : kEnumValues<Verdict>) {
    if (summary.kernel_time_ns)
      out.add(report.ledger.ns_by_verdict[verdict] / 1e9, {{"verdict", name_of(verdict)}});
  }
  out.begin("flops_total", "Floating-point operations of the calls whose shapes are known, by verdict.");
  if (std::ranges::none_of(summary.flops, [](double flops) { return flops > 0; })) return;
  for (const Verdict verdict : kEnumValues<Verdict>)
    out.add(summary.flops[verdict], {{"verdict", name_of(verdict)}});
}

void add_share(const Ledger& ledger, Exposition& out) {
  const double served =
      ledger.weight_by_verdict[Verdict::tensor_core] + ledger.weight_by_verdict[Verdict::degraded];
  const double eligible = served + ledger.weight_by_verdict[Verdict::missed];
  out.begin("tensor_core_share_ratio",
            "Of the work that Tensor Cores could serve, the share that ran on them, since the job began.");
  if (eligible > 0) out.add(served / eligible, {{"basis", name_of(ledger.basis)}});
}

void add_findings(const Report& report, Exposition& out) {
  if (report.ops.empty()) return;
  out.begin("actionable_findings", "Findings that are worth acting on, by cause.");
  for (const Cause cause : kEnumValues<Cause>) {
    out.add(std::ranges::count_if(
                report.findings,
                [&](const Finding& finding) { return finding.actionable && finding.cause == cause; }),
            {{"cause", name_of(cause)}});
  }
}

void add_range(Exposition& out, const Range& range, Exposition::Labels labels) {
  labels.emplace_back();
  for (const auto& [estimate, value] :
       {std::pair("low", range.low), {"typical", range.typical}, {"high", range.high}}) {
    labels.back() = {"estimate", estimate};
    out.add(value, labels);
  }
}

void add_estimates(const Report& report, Exposition& out) {
  const Summary& summary = report.summary;
  out.begin("speedup_ratio",
            "The time now, divided by the estimated time once every actionable finding is fixed.");
  if (summary.speedup) add_range(out, *summary.speedup, {{"of", name_of(summary.speedup->of)}});
  out.begin("headroom_ratio", "The speed-up that a narrower type is predicted to add.");
  for (const auto& [dtype, speedup] : summary.headroom) add_range(out, speedup, {{"dtype", name_of(dtype)}});
  EnumArray<Cause, std::optional<Range>> savings{};
  for (const Finding& finding : report.findings) {
    if (finding.actionable && finding.estimated_saving_ns) {
      savings[finding.cause] = savings[finding.cause].value_or(Range{}) + *finding.estimated_saving_ns;
    }
  }
  out.begin("estimated_saving_seconds",
            "The time that fixing the actionable findings would have saved, by cause.");
  for (const Cause cause : kEnumValues<Cause>) {
    if (savings[cause]) add_range(out, *savings[cause] * 1e-9, {{"cause", name_of(cause)}});
  }
}

void add_signals(const Report& report, Exposition& out) {
  for (const Quantity quantity : kEnumValues<Quantity>) {
    const Signal kind = make_signal(quantity, SignalScope::device, "");
    out.begin(formatted("{}_{}", kind.name, kind.unit == "fraction" ? "ratio" : kind.unit),
              kind.definition + " The mean of the recording.");
    for (const Signal& signal : report.signals) {
      if (!is(signal, quantity) || signal.scope == SignalScope::kernel || !signal.device) continue;
      const bool sourced = signal.source_index && *signal.source_index < report.sources.size();
      out.add(signal.value,
              {{"device", std::to_string(*signal.device)},
               {"source", sourced ? name_of(report.sources[*signal.source_index].kind) : "unknown"}});
    }
  }
}

}  // namespace

std::string prometheus_report(const Report& report, std::string_view workload) {
  std::string text;
  Exposition out([&](std::string_view part) { text += part; }, workload);
  add_state(report, out);
  add_totals(report, out);
  add_share(report.ledger, out);
  add_findings(report, out);
  add_estimates(report, out);
  add_signals(report, out);
  return text;
}

}  // namespace tcwatch
