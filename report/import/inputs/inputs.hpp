// From the INPUT arguments of a command to the runs that they hold.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "report/model/report.hpp"

namespace tcwatch {

struct InputOptions {
  std::string gpu;      // --gpu: stands in where an input does not say which GPU it was recorded on
  std::string columns;  // --columns: for a log without a header
  std::string run;      // --run: a run's id, or "all". By default, each folder gives its latest run.
  std::function<void(std::uint64_t done, std::uint64_t total)> progress;  // in bytes; called from any thread
  bool one_run = false;    // a folder and all its subfolders give one run between them
  bool defer_ops = false;  // the caller will pass each run to Inputs::load_ops
};

struct Inputs {
  // One for each file that counts, and never none. The first also carries the warnings about the set.
  std::vector<Run> runs;
  std::vector<std::string> files;  // those that no output may replace

  // Where the only file that counts is a JSON report: what it holds besides its run, and the two together.
  std::optional<Report> analysis;
  Report saved_report() &&;

  // Thousands of ranks do not fit in memory at once, so with `defer_ops` most of their captures are read
  // twice. Until a run is passed here it may hold only its first operation, and the first of each region.
  // Throws Error.
  void load_ops(Run& run);
  std::set<std::string> deferred;  // by path
};

// A path is a file, a pipe, "-" or a folder, whose subfolders count too. Throws Error.
Inputs read_inputs(const std::vector<std::string>& paths, const InputOptions& options = {});

}  // namespace tcwatch
