// The options that `run` and `tune` share.
#pragma once

#include "cli/command.hpp"
#include "cli/run/dry_run.hpp"

namespace tcwatch::cli {

// The command's own options, followed by --dry-run, those of the guard, and the job's command.
std::vector<Option> with_guard_options(std::vector<Option> options);

// These throw Error.
DryRunOptions guard_options(const Arguments& arguments);
std::string output_folder(const Arguments& arguments);  // absolute

}  // namespace tcwatch::cli
