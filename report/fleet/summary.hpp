// What a fleet keeps of a run. Its size does not depend on the run's operations or ranks.
#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "report/fleet/find_runs.hpp"

namespace tcwatch::fleet {

// Runs repeat each other's labels and findings, so each text is held once.
class Texts {
 public:
  std::string_view keep(std::string_view text) { return *kept_.emplace(text).first; }

 private:
  std::unordered_set<std::string> kept_;
};

// A run has the first that applies to any of its processes.
TCWATCH_ENUM(RunState, running, killed, failed, ended, stopped)

struct FindingSummary {
  Cause cause{};
  bool actionable = false;
  std::string_view id, action, place;
  std::optional<double> gpu_seconds;
  std::optional<Range> saving_seconds;  // only if it is actionable
};

struct RunSummary {
  const FoundRun* found = nullptr;
  std::vector<std::pair<std::string_view, std::string_view>> labels;
  std::string_view job;  // the name that its earlier and later runs have too. May be empty
  std::string_view gpu;
  std::string_view worse;   // how it compares with the job's earlier runs, if it is the latest and is worse
  std::string_view report;  // the file or the folder in which to read more
  RunState state = RunState::ended;
  Diagnosis diagnosis{};
  bool dry_run = false;
  bool predicted = false;  // a dry run, or one that timed no kernel
  bool has_matrix_work = false;
  unsigned gpus = 0;
  std::optional<Nanoseconds> start_time_ns, end_time_ns;
  std::optional<double> gpu_seconds;
  std::optional<Range> saving_seconds;
  EnumArray<Verdict, double> seconds_by_verdict{};
  std::vector<FindingSummary> findings;

  // Only measured time is added up.
  bool counts() const { return !predicted && gpu_seconds; }
  std::string_view label(std::string_view key) const;  // empty if it has none
  std::string_view name() const { return job.empty() ? found->id : job; }
};

// The label that a run in a shared folder gets from its files, and so cannot choose.
inline constexpr std::string_view kOwnerLabel = "file_owner";

// Its findings are in the report's order.
RunSummary summarise(const FoundRun& found, const Report& report, Texts& texts);

}  // namespace tcwatch::fleet
