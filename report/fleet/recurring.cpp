#include "report/fleet/recurring.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/analysis/analyse.hpp"
#include "report/diff/problem.hpp"
#include "report/gate/check.hpp"

namespace tcwatch::fleet {
namespace {

constexpr std::size_t kMostEarlierRuns = 5;
constexpr std::array kOwnerLabels =
    std::to_array<std::string_view>({kOwnerLabel, "team", "slurm_user", "slurm_account", "k8s_namespace"});

// Controllers add a number, or random letters among which there is no vowel, to the name of each pod.
std::string_view without_generated_parts(std::string_view pod) {
  for (auto dash = pod.rfind('-'); dash != std::string_view::npos; dash = pod.rfind('-')) {
    const auto is_of = [part = pod.substr(dash + 1)](std::string_view letters) {
      return part.find_first_not_of(letters) == std::string_view::npos;
    };
    if (!is_of("0123456789") && !(pod.size() - dash > 5 && is_of("bcdfghjklmnpqrstvwxz2456789"))) break;
    pod = pod.substr(0, dash);
  }
  return pod;
}

std::string_view given_name(const RunSummary& run) {
  return run.label(run.label("job").empty() ? "name" : "job");
}

Nanoseconds start_of(const RunSummary& run) {
  return run.start_time_ns.value_or(run.found->last_seen_ns);
}

// Empty for a run that is compared with no other.
std::string series_of(const RunSummary& run) {
  const auto names_owner = [](std::string_view label) { return std::ranges::count(kOwnerLabels, label) > 0; };
  bool has_name = !run.job.empty();
  std::string key = formatted("{}\n{}\n{}", run.job, run.gpu, run.dry_run);
  for (const auto& [name, value] : run.labels) {
    const bool serves_as_name = run.job.empty() && name != "slurm_job" && !names_owner(name);
    if (serves_as_name || names_owner(name)) key += formatted("\n{}={}", name, value);
    has_name |= serves_as_name;
  }
  return has_name && run.has_matrix_work ? key : "";
}

// Slurm names many unrelated jobs "bash" or "python".
bool do_similar_work(const Report& earlier, const Report& latest) {
  std::set<diff::Problem> problems;
  std::set<std::string_view> files;
  for (const Op& op : earlier.ops) {
    if (!op.is_matrix_work()) continue;
    if (auto problem = diff::problem_of(op)) problems.insert(std::move(*problem));
    for (const CallSite& site : op.call_sites) files.insert(site.file);
  }
  return std::ranges::any_of(latest.ops, [&](const Op& op) {
    const auto problem = diff::problem_of(op);
    return (problem && problems.contains(*problem)) ||
           std::ranges::any_of(op.call_sites,
                               [&](const CallSite& site) { return files.contains(site.file); });
  });
}

// Empty unless the check fails.
std::string faults_since(Report earlier, const Report& latest) {
  if (earlier.rules_version < latest.rules_version) earlier = judged_again(earlier);
  const gate::CheckResult result = gate::check(latest, {}, &earlier);
  std::vector<std::string> faults;
  for (const gate::CheckedFinding& checked : result.findings) {
    std::string fault = formatted("{} ({}).", name_of(checked.finding->cause), checked.why);
    if (checked.status == gate::Status::fails && std::ranges::count(faults, fault) == 0)
      faults.push_back(std::move(fault));
  }
  for (const gate::BudgetUse& budget : result.budgets) {
    if (budget.exceeded) faults.push_back(budget.text);
  }
  return join(faults, " ");
}

// `runs` are one job's, the latest first.
std::string how_much_worse(const std::vector<RunSummary*>& runs) try {
  const Report latest = runs.front()->found->read();
  const bool is_named = !given_name(*runs.front()).empty();
  std::size_t compared = 0, failed = 0;
  std::string newest;
  for (const RunSummary* run : std::span(runs).subspan(1)) {
    if (compared == kMostEarlierRuns) break;
    // The tasks of a sweep, and the pods of a job, run side by side.
    if (!is_named && run->found->last_seen_ns > start_of(*runs.front())) continue;
    Report earlier = run->found->read();
    if (!is_named && !do_similar_work(earlier, latest)) continue;
    // Whatever it did not live to do would be new.
    if (run->state != RunState::ended && earlier.summary.calls < latest.summary.calls / 2) continue;
    ++compared;
    const std::string faults = faults_since(std::move(earlier), latest);
    if (!faults.empty() && ++failed == 1) newest = formatted("Against {}: {}", run->found->id, faults);
  }
  return failed == 0
             ? ""
             : formatted("Worse than {} of {} before it. {}", failed, counted(compared, "run"), newest);
} catch (const std::exception&) {
  return "";  // a file was removed since it was summarised
}

}  // namespace

std::string_view job_name(const RunSummary& run) {
  for (const std::string_view name :
       {given_name(run), run.label("slurm_name"), without_generated_parts(run.label("k8s_pod"))}) {
    if (!name.empty()) return name;
  }
  return "";
}

void flag_worse_runs(std::deque<RunSummary>& runs, Nanoseconds since_ns, Texts& texts) {
  std::vector<RunSummary*> in_order;
  in_order.reserve(runs.size());
  for (RunSummary& run : runs) in_order.push_back(&run);
  std::ranges::stable_sort(in_order, {}, [](const RunSummary* run) {
    return std::pair(start_of(*run), run->found->last_seen_ns);
  });
  std::map<std::string_view, int> steps;  // by Slurm job: training is not compared with evaluation
  std::map<std::pair<std::string, int>, std::vector<RunSummary*>> by_job;
  for (RunSummary* run : in_order) {
    std::string key = series_of(*run);
    if (key.empty()) continue;
    const std::string_view slurm_job = given_name(*run).empty() ? run->label("slurm_job") : "";
    by_job[{std::move(key), slurm_job.empty() ? 0 : steps[slurm_job]++}].push_back(run);
  }
  for (auto& [key, series] : by_job) {
    std::ranges::reverse(series);
    if (series.size() > 1 && series.front()->found->last_seen_ns >= since_ns)
      series.front()->worse = texts.keep(how_much_worse(series));
  }
}

}  // namespace tcwatch::fleet
