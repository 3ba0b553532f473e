// Runs a command under the shim, and reads back what it recorded.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/run/captures.hpp"
#include "cli/run/child.hpp"
#include "cli/run/dry_run.hpp"
#include "cli/run/environment.hpp"
#include "cli/run/finish_captures.hpp"
#include "cli/run/stop.hpp"
#include "report/model/run.hpp"

namespace tcwatch::cli {

inline constexpr const char* kFixesVariable = "TCWATCH_FIXES";  // python/start_up.py reads it

// Where a job finds tcwatch's libraries: through a symbolic link, if LD_PRELOAD cannot hold their path.
class Libraries {
 public:
  Libraries();  // throws Error
  // Sets what the shim needs, but for the preload itself.
  void set_up(Environment& environment, const std::string& run_id) const;

  std::string folder, shim;

 private:
  std::optional<TemporaryFolder> links_;
};

struct Launch {
  std::vector<std::string> command;
  std::string output_folder;  // absolute
  std::optional<DryRunOptions> dry_run;
  StopRules stop;
  Environment environment;
  bool announce = true;  // print a dry run's notice
};

struct Outcome : RunEnd {
  bool did_gpu_work = false;
  std::vector<Run> runs;
  std::optional<Captures> shared_captures;  // where other launches add to the same run
  std::vector<Warning> warnings;
  std::vector<std::string> remarks;  // for the user: what did not go where it was meant to. Some may be empty
};

// Throws Error only before the command starts.
Outcome launch(Launch job);

}  // namespace tcwatch::cli
