// Many runs, ranked by the GPU time that their fixes would save.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "report/fleet/summary.hpp"

namespace tcwatch::fleet {

// Of the runs that count.
struct Sum {
  std::size_t runs = 0;
  double gpu_seconds = 0;
  std::optional<Range> saving_seconds;  // of those that have an estimate
};

struct Group : Sum {
  std::string_view key;  // empty for the runs without the label
};

// Its time is all that of the runs that have it.
struct SharedCause : Sum {
  Cause cause{};
  std::vector<Group> jobs;
  // A fix names a job's own sizes and layers. This is the finding that saves most.
  std::string example_job, action, fix, risk;
};

struct Survey {
  std::vector<std::string> paths;
  std::string by;  // by default, the first of the usual labels that some run has
  Nanoseconds since_ns = 0;
  bool compare = true;  // each job's latest run with its earlier ones
  // Optional. Saves a run's report, and returns where.
  std::function<std::string(const FoundRun&, const Report&)> save_report;
  std::function<void(std::size_t done, std::size_t total)> progress;
};

// In each list the largest saving comes first.
struct Fleet {
  // Holds one run's report at a time, and two while it compares.
  explicit Fleet(const Survey& survey);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  std::string by;
  Sum total;
  std::deque<RunSummary> runs;
  std::vector<Group> groups;
  std::vector<SharedCause> causes;
  std::vector<Unreadable> unreadable;
  std::deque<FoundRun> found;  // older ones too
  std::size_t older_runs = 0;  // left out by `since_ns`

 private:
  Texts texts_;
};

}  // namespace tcwatch::fleet
