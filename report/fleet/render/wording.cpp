#include "report/fleet/render/wording.hpp"

#include <algorithm>
#include <cctype>
#include <ctime>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace tcwatch::fleet {
namespace {

constexpr double kHour = 3600, kLeastInHours = kHour / 10;

std::string hours_text(double seconds) {
  const double hours = seconds / kHour;
  return formatted("{:.{}f}", hours, hours >= 99.95 ? 0 : hours >= 9.995 ? 1 : 2);
}

}  // namespace

std::string gpu_time_text(std::optional<double> seconds) {
  if (!seconds) return "not known";
  return *seconds < kLeastInHours ? duration_text(*seconds * 1e9) : hours_text(*seconds) + " GPU-hours";
}

std::string saving_text(const std::optional<Range>& seconds) {
  if (!seconds) return "not known";
  if (seconds->high <= 0) return "nothing";
  const auto end = [&](double value) {
    return seconds->typical < kLeastInHours ? duration_text(value * 1e9) : hours_text(value);
  };
  return formatted("{} ({} to {})", gpu_time_text(seconds->typical), end(seconds->low), end(seconds->high));
}

std::string share_text(const std::optional<Range>& saving, std::optional<double> gpu_seconds) {
  return saving && gpu_seconds > 0 ? percent_text(saving->typical / *gpu_seconds) : "";
}

std::string utc_text(Nanoseconds time) {
  const std::time_t seconds = time / 1'000'000'000;
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &parts))};
}

std::string date_text(Nanoseconds time) {
  return utc_text(time).substr(0, 10);
}

std::string headline(const Fleet& fleet) {
  const Sum& total = fleet.total;
  if (fleet.runs.empty()) return "No runs were found.";
  if (total.runs == 0) return "No run has measured GPU time, so there is nothing to add up.";
  const std::string whole =
      formatted("{} of kernel time in {}", gpu_time_text(total.gpu_seconds), counted(total.runs, "run"));
  if (fleet.causes.empty() && total.saving_seconds) return formatted("No fix was found for the {}.", whole);
  if (!total.saving_seconds) return formatted("What fixes would save of the {} is not known.", whole);
  return formatted("Fixes would save about {}: {} of the {}.", saving_text(total.saving_seconds),
                   share_text(total.saving_seconds, total.gpu_seconds), whole);
}

std::vector<std::string> notes_on(const Fleet& fleet) {
  std::vector<std::string> notes;
  const auto note = [&](std::string_view what, std::size_t count) {
    if (count > 0) notes.push_back(formatted("{}: {}.", what, count));
  };
  const auto runs_that = [&](auto holds) { return std::ranges::count_if(fleet.runs, holds); };
  if (!fleet.runs.empty()) {
    const auto seen = [](const RunSummary& run) { return run.found->last_seen_ns; };
    const auto [first, last] = std::ranges::minmax_element(fleet.runs, {}, seen);
    notes.push_back(
        formatted("Runs last seen from {} to {}.", date_text(seen(*first)), date_text(seen(*last))));
  }
  note("Dry runs, which are predictions and in no sum", runs_that(&RunSummary::dry_run));
  note("Runs that timed no kernel, and are in no sum",
       runs_that([](const RunSummary& run) { return !run.dry_run && !run.counts(); }));
  note("Runs whose saving is not known",
       runs_that([](const RunSummary& run) { return run.counts() && !run.saving_seconds; }));
  note("Runs still going, counted so far",
       runs_that([](const RunSummary& run) { return run.state == RunState::running; }));
  note("Earlier runs left out by --since", fleet.older_runs);
  note("Damaged or unreadable files and folders", fleet.unreadable.size());
  return notes;
}

std::string group_name(const Fleet& fleet, const Group& group) {
  return group.key.empty() ? formatted("(no {})", fleet.by) : std::string(group.key);
}

std::string fix_lead(const SharedCause& cause) {
  return cause.jobs.size() > 1 ? formatted("As in {}: ", cause.example_job) : "";
}

std::string jobs_text(const SharedCause& cause, std::size_t most) {
  std::vector<std::string> names;
  names.reserve(cause.jobs.size());
  for (const Group& job : cause.jobs)
    names.push_back(job.runs > 1 ? formatted("{} ({})", job.key, counted(job.runs, "run"))
                                 : std::string(job.key));
  return first_few(std::move(names), most);
}

std::string remarks_on(const RunSummary& run) {
  const auto main = std::ranges::find_if(run.findings, &FindingSummary::actionable);
  std::string text(main == run.findings.end() ? name_of(run.diagnosis) : name_of(main->cause));
  if (run.predicted) text += run.dry_run ? ", dry run" : ", predicted";
  return run.state == RunState::ended ? text : formatted("{}, {}", text, name_of(run.state));
}

std::map<std::string, std::string_view> plainly_named_labels(const RunSummary& run) {
  std::map<std::string, std::string_view> labels;
  for (const auto& [key, value] : run.labels) {
    std::string name = to_lower(key);
    std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    if (name == key || !labels.contains(name)) labels[name] = value;
  }
  return labels;
}

}  // namespace tcwatch::fleet
