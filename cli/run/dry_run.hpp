// Sets a command up to run with its writes diverted and the network closed: on the null device, or for a
// trial.
#pragma once

#include <string>
#include <vector>

#include "cli/run/environment.hpp"
#include "cli/run/temporary_folder.hpp"
#include "dryrun/guard/kernel/supervisor.hpp"
#include "gpus/catalogue.hpp"

namespace tcwatch::cli {

struct DryRunOptions {
  const gpus::Gpu* gpu;  // null for a trial on the real one
  std::string devices;   // empty for as many as the command's variables imply
  std::vector<std::string> allowed_folders;
  bool keep_scratch = false;
  bool allow_network = false;
};

// It is printed before the command starts.
std::string notice_of(const DryRunOptions& options);

class DryRun {
 public:
  explicit DryRun(DryRunOptions options);  // throws Error

  // The shim writes here, so that the output folder is protected too: it may well be the project's own.
  std::string capture_folder() const { return scratch_.path() + "/captures"; }
  std::string diverted_folder() const { return scratch_.path() + "/files"; }
  std::string live_folder() const { return scratch_.path() + "/live"; }

  // Returns the libraries to preload. `libraries` is the folder that holds `shim`.
  std::vector<std::string> set_up(Environment& environment, const std::string& libraries,
                                  const std::string& shim) const;
  void confine_this_process(const std::string& program) const;
  void supervise() { supervisor_.start(); }

  // Moves the captures to the output folder. Throws Error.
  void deliver_captures(const std::string& output_folder) const;
  // For the user; empty if there are none. A long list goes to `list_file`.
  std::string diverted_files(const std::string& list_file) const;
  std::string refused_hosts(bool command_failed) const;

 private:
  void set_up_null_device(Environment& environment, const std::string& folder) const;

  DryRunOptions options_;
  TemporaryFolder scratch_;
  guard::Gaps gaps_;
  guard::Supervisor supervisor_;
};

}  // namespace tcwatch::cli
