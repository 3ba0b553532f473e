#include "report/fleet/summary.hpp"

#include <pwd.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/path.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "report/model/describe.hpp"

namespace tcwatch::fleet {
namespace {

// A running process rewrites its report every 10 minutes.
constexpr std::chrono::nanoseconds kLongestWithoutReport = std::chrono::minutes(25);

RunState state_of(const Source& source, const FoundRun& found) {
  if (source.state == State::running)
    return found.last_seen_ns < now_ns() - kLongestWithoutReport.count() ? RunState::killed
                                                                         : RunState::running;
  if (source.state == State::killed || (source.exit && source.exit->signal != 0)) return RunState::killed;
  if (source.exit && source.exit->failed()) return RunState::failed;
  return source.state == State::stopped ? RunState::stopped : RunState::ended;
}

// Each question may go to a directory server.
const std::string& user_name(unsigned uid) {
  static std::map<unsigned, std::string> names;
  const auto [name, is_new] = names.try_emplace(uid, std::to_string(uid));
  if (const passwd* user = is_new ? getpwuid(uid) : nullptr) name->second = user->pw_name;
  return name->second;
}

// Where processes differ, the first to start decides, so that a running job's labels hold still.
void add_labels(RunSummary& run, const Report& report, Texts& texts) {
  std::vector<const Source*> sources;
  sources.reserve(report.sources.size());
  for (const Source& source : report.sources) sources.push_back(&source);
  std::ranges::stable_sort(sources, {}, &Source::start_time_ns);
  std::map<std::string, std::string> labels;
  if (run.found->owner) labels.emplace(kOwnerLabel, user_name(*run.found->owner));
  for (const Source* source : sources) {
    for (const auto& [key, value] : source->labels) labels.emplace(valid_utf8(key), valid_utf8(value));
  }
  run.labels.reserve(labels.size());
  for (const auto& [key, value] : labels) run.labels.emplace_back(texts.keep(key), texts.keep(value));
}

void add_times(RunSummary& run, const Report& report) {
  std::set<RunState> states;
  for (const Source& source : report.sources) {
    if (source.kind <= SourceKind::dry_run) states.insert(state_of(source, *run.found));
    if (source.start_time_ns)
      run.start_time_ns = std::min(run.start_time_ns.value_or(INT64_MAX), *source.start_time_ns);
    run.end_time_ns = std::max(run.end_time_ns, source.end_time_ns);
  }
  if (!states.empty()) run.state = *states.begin();
  if (run.state == RunState::running) run.end_time_ns.reset();
  const Ledger& ledger = report.ledger;
  for (const Verdict verdict : kEnumValues<Verdict>)
    run.seconds_by_verdict[verdict] = ledger.ns_by_verdict[verdict] / 1e9;
  const auto& estimates = report.summary.estimated_time_ns;
  if (run.predicted && ledger.whole == Whole::gpu_time) run.gpu_seconds = ledger.gpu_ns() / 1e9;
  if (!run.predicted && report.summary.kernel_time_ns)
    run.gpu_seconds = std::accumulate(estimates.begin(), estimates.end(), 0.0) / 1e9;
}

FindingSummary summary_of(const Finding& finding, Texts& texts) {
  FindingSummary summary{finding.cause, finding.actionable, texts.keep(finding.id),
                         texts.keep(finding.action)};
  if (!finding.call_sites.empty()) summary.place = texts.keep(describe(finding.call_sites.front()));
  if (!finding.layers.empty()) summary.place = texts.keep(finding.layers.front());
  if (const auto time = finding.estimated_time_ns ? finding.estimated_time_ns : finding.gpu_time_ns)
    summary.gpu_seconds = static_cast<double>(*time) / 1e9;
  if (finding.actionable && finding.estimated_saving_ns)
    summary.saving_seconds = *finding.estimated_saving_ns * 1e-9;
  return summary;
}

// So that one damaged report cannot outweigh a cluster.
void limit_saving_to_own_time(RunSummary& run) {
  if (!run.saving_seconds || !run.gpu_seconds) return;
  for (double Range::* end : {&Range::low, &Range::typical, &Range::high}) {
    double& total = *run.saving_seconds.*end;
    if (total <= *run.gpu_seconds) continue;
    for (FindingSummary& finding : run.findings) {
      if (finding.saving_seconds) *finding.saving_seconds.*end *= *run.gpu_seconds / total;
    }
    total = *run.gpu_seconds;
  }
}

void add_findings(RunSummary& run, const Report& report, Texts& texts) {
  run.findings.reserve(report.findings.size());
  for (const Finding& finding : report.findings) {
    if (const auto saving = run.findings.emplace_back(summary_of(finding, texts)).saving_seconds)
      run.saving_seconds = run.saving_seconds.value_or(Range{}) + *saving;
  }
  if (std::ranges::none_of(report.findings, &Finding::actionable) && run.diagnosis != Diagnosis::inconclusive)
    run.saving_seconds = Range{};
}

std::string_view place_of_report(const FoundRun& found) {
  if (!found.own_report.empty()) return found.own_report;
  return found.is_saved_report ? found.files.front() : folder_prefix(found.files.front());
}

}  // namespace

std::string_view RunSummary::label(std::string_view key) const {
  const auto match = std::ranges::find(labels, key, [](const auto& entry) { return entry.first; });
  return match == labels.end() ? "" : match->second;
}

RunSummary summarise(const FoundRun& found, const Report& report, Texts& texts) {
  RunSummary run{.found = &found, .report = place_of_report(found), .diagnosis = report.summary.diagnosis};
  run.dry_run = std::ranges::count(report.sources, SourceKind::dry_run, &Source::kind) > 0;
  run.has_matrix_work = std::ranges::any_of(report.ops, &Op::is_matrix_work);
  run.predicted = run.dry_run || (run.has_matrix_work && !report.summary.kernel_time_ns);
  run.gpus = report.devices.size();
  if (!report.devices.empty()) run.gpu = texts.keep(describe(report.devices.front()));
  add_labels(run, report, texts);
  add_times(run, report);
  add_findings(run, report, texts);
  limit_saving_to_own_time(run);
  return run;
}

}  // namespace tcwatch::fleet
