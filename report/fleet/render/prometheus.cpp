#include <algorithm>
#include <cctype>

#include "report/fleet/render/formats.hpp"
#include "report/fleet/render/wording.hpp"
#include "report/render/prometheus/exposition.hpp"

namespace tcwatch::fleet {
namespace {

// Ours, and those to which Prometheus gives a meaning.
constexpr std::array kReservedLabels =
    std::to_array<std::string_view>({"run_id", "workload", "verdict", "cause", "state", "job", "instance",
                                     "le", "quantile", "alertname", "alertstate", "severity"});

void add_series(Exposition& out, const RunSummary& run, double value, std::string_view key,
                std::string_view text) {
  std::map<std::string, std::string_view> named;
  for (const auto& [name, label] : plainly_named_labels(run)) {
    const bool is_free = std::isalpha(name[0]) != 0 && std::ranges::count(kReservedLabels, name) == 0;
    named[is_free ? name : "label_" + name] = label;
  }
  Exposition::Labels labels{{"workload", run.name()}, {"run_id", run.found->id}};
  labels.insert(labels.end(), named.begin(), named.end());
  labels.emplace_back(key, text);
  out.add(value, std::move(labels));
}

void add_kernel_seconds(Exposition& out, const RunSummary& run) {
  for (const Verdict verdict : kEnumValues<Verdict>) {
    if (const double seconds = run.seconds_by_verdict[verdict]; seconds > 0)
      add_series(out, run, seconds, "verdict", name_of(verdict));
  }
}

void add_savings(Exposition& out, const RunSummary& run) {
  std::map<Cause, double> savings;
  for (const FindingSummary& finding : run.findings) {
    if (finding.saving_seconds) savings[finding.cause] += finding.saving_seconds->typical;
  }
  for (const auto& [cause, seconds] : savings) {
    if (seconds > 0) add_series(out, run, seconds, "cause", name_of(cause));
  }
}

}  // namespace

// A run has no series whose value is 0.
void write_prometheus(const Fleet& fleet, const Output& out) {
  Exposition metrics(out.write);
  const auto for_each_run = [&](void (*add)(Exposition&, const RunSummary&)) {
    for (const RunSummary& run : fleet.runs) {
      if (run.counts()) add(metrics, run);
    }
  };
  metrics.begin("kernel_seconds_total", kKernelSecondsHelp);
  for_each_run(add_kernel_seconds);
  metrics.begin("run_saving_seconds",
                "The kernel time that fixes would have saved so far, by cause. An estimate.");
  for_each_run(add_savings);
  metrics.begin("run_state", "1 for the run's state.");
  for (const RunSummary& run : fleet.runs) {
    if (!run.dry_run) add_series(metrics, run, 1, "state", name_of(run.state));
  }
  metrics.begin("fleet_unreadable_files", "Damaged or unreadable files and folders.");
  metrics.add(fleet.unreadable.size());
}

}  // namespace tcwatch::fleet
