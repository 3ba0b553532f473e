// Writes how a run ended into its captures, so that their folder still tells when it is read later.
#pragma once

#include <sys/types.h>

#include <set>
#include <string>

#include "capture/live/writer.hpp"
#include "cli/run/child.hpp"

namespace tcwatch::cli {

struct RunEnd {
  pid_t command = 0;
  Ending ending;                       // a command that a stop rule ended counts as a success
  bool stopped = false;                // by a stop rule
  std::set<std::string> ended_before;  // the captures of the processes that had ended by then
};

// A capture that the folder `captures` cannot take is left in `live`.
struct RunFiles {
  std::string run_id;
  std::string captures;
  std::string live;  // the folder for this launch's live files; empty if there is none
  bool dry_run = false;
};

inline constexpr const char* kReportName = "report.json";

// Replaces the captures of this launch by their live files, except those named in `skipped`. Returns whether
// one of them is the command's own.
bool finish_captures(const RunEnd& end, const RunFiles& files, const std::set<std::string>& skipped);

// Stands for a run from its start, so that an earlier run's files never pass for it: not while it runs, nor
// if it is killed, fails or does no GPU work.
class CommandCapture {
 public:
  CommandCapture(const std::string& folder, const RunFiles& files, pid_t command);
  const std::string& file() const { return path_; }
  void refresh();
  // It is removed where the run's other captures say all that it would.
  std::optional<Run> finish(const Exit& exit, bool keep);

 private:
  std::string path_;
  live::Writer writer_;
};

}  // namespace tcwatch::cli
