// Which runs lie in some folders, and which files hold each.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "report/model/report.hpp"

namespace tcwatch::fleet {

struct FoundRun {
  std::string id;                  // a file's path, if it has none
  std::optional<unsigned> owner;   // of its files, in a shared folder
  std::vector<std::string> files;  // no two of which hold the same process
  std::string own_report;          // the JSON beside its only capture, if there is one
  bool is_saved_report = false;    // its only file is
  Nanoseconds last_seen_ns = 0;    // when it ended, or was last known to run

  // As `tcwatch report` gives it. Throws Error.
  Report read() const;
};

struct Unreadable {
  std::string path, reason;
};

// Throws Error only for a path that is itself out of reach.
std::deque<FoundRun> find_runs(const std::vector<std::string>& paths, std::vector<Unreadable>& unreadable);

}  // namespace tcwatch::fleet
