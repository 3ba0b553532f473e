#include "report/fleet/fleet.hpp"

#include <algorithm>
#include <map>

#include "report/fleet/recurring.hpp"
#include "report/import/stream/input_stream.hpp"

namespace tcwatch::fleet {
namespace {

constexpr std::array kUsualGroups =
    std::to_array<std::string_view>({"team", "slurm_account", "k8s_namespace", "slurm_user", kOwnerLabel});

double typical(const std::optional<Range>& saving) {
  return saving ? saving->typical : -1;
}

void add(Sum& sum, const Sum& part) {
  sum.runs += part.runs;
  sum.gpu_seconds += part.gpu_seconds;
  if (part.saving_seconds) sum.saving_seconds = sum.saving_seconds.value_or(Range{}) + *part.saving_seconds;
}

void rank(auto& rows) {
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) {
    return std::pair(typical(row.saving_seconds), row.gpu_seconds);
  });
}

using Sums = std::map<std::string_view, Sum>;

std::vector<Group> ranked(const Sums& sums) {
  std::vector<Group> groups;
  groups.reserve(sums.size());
  for (const auto& [key, sum] : sums) groups.push_back({sum, key});
  rank(groups);
  return groups;
}

class CauseTotals {
 public:
  void add_run(const RunSummary& run, const Report& report) {
    std::map<Cause, Sum> own;
    for (std::size_t i = 0; i < run.findings.size(); ++i) {
      const FindingSummary& finding = run.findings[i];
      if (!finding.actionable) continue;
      add(own.try_emplace(finding.cause, Sum{1, run.gpu_seconds.value_or(0)}).first->second,
          {0, 0, finding.saving_seconds});
      Entry& entry = entries_[finding.cause];
      if (typical(finding.saving_seconds) <= entry.largest) continue;
      entry.largest = typical(finding.saving_seconds);
      entry.shared.example_job = run.name();
      entry.shared.action = finding.action;
      entry.shared.fix = report.findings[i].fix;
      entry.shared.risk = report.findings[i].risk;
    }
    for (const auto& [cause, sum] : own) {
      add(entries_[cause].shared, sum);
      add(entries_[cause].jobs[run.name()], sum);
    }
  }

  std::vector<SharedCause> finish() {
    std::vector<SharedCause> causes;
    for (auto& [cause, entry] : entries_) {
      entry.shared.cause = cause;
      entry.shared.jobs = ranked(entry.jobs);
      causes.push_back(std::move(entry.shared));
    }
    rank(causes);
    return causes;
  }

 private:
  struct Entry {
    SharedCause shared;
    Sums jobs;
    double largest = -2;
  };
  std::map<Cause, Entry> entries_;
};

std::string_view usual_group(const std::deque<RunSummary>& runs) {
  const auto* key = std::ranges::find_if(kUsualGroups, [&](std::string_view label) {
    return std::ranges::any_of(runs, [&](const RunSummary& run) { return !run.label(label).empty(); });
  });
  return key == kUsualGroups.end() ? kUsualGroups.front() : *key;
}

std::optional<Report> report_of(const FoundRun& run, std::vector<Unreadable>& unreadable) try {
  return run.read();
} catch (const NotAnInput&) {
  return std::nullopt;  // another program's trace or database
} catch (const std::exception& error) {
  unreadable.push_back({run.files.front(), error.what()});
  return std::nullopt;
}

}  // namespace

Fleet::Fleet(const Survey& survey) : found(find_runs(survey.paths, unreadable)) {
  const auto is_older = [&](const FoundRun& run) { return run.last_seen_ns < survey.since_ns; };
  older_runs = std::ranges::count_if(found, is_older);
  CauseTotals by_cause;
  std::size_t done = 0;
  for (const FoundRun& next : found) {
    if (survey.progress) survey.progress(done++, found.size());
    const auto report = survey.compare || !is_older(next) ? report_of(next, unreadable) : std::nullopt;
    if (!report) continue;
    RunSummary& run = runs.emplace_back(summarise(next, *report, texts_));
    run.job = job_name(run);
    if (is_older(next)) continue;
    if (run.counts()) by_cause.add_run(run, *report);
    if (survey.save_report) run.report = texts_.keep(survey.save_report(next, *report));
  }
  if (survey.compare) flag_worse_runs(runs, survey.since_ns, texts_);
  std::erase_if(runs, [&](const RunSummary& run) { return is_older(*run.found); });
  std::ranges::sort(runs, {}, [](const RunSummary& run) {
    return std::tuple(-typical(run.saving_seconds), -run.gpu_seconds.value_or(0),
                      std::string_view(run.found->id), run.found->owner);
  });

  by = survey.by.empty() ? usual_group(runs) : survey.by;
  Sums by_label;
  for (const RunSummary& run : runs) {
    if (!run.counts()) continue;
    for (Sum* sum : {&total, &by_label[run.label(by)]}) add(*sum, {1, *run.gpu_seconds, run.saving_seconds});
  }
  groups = ranked(by_label);
  causes = by_cause.finish();
}

}  // namespace tcwatch::fleet
