// Which job this process belongs to. docs/live-jobs.md gives the rules.
#pragma once

#include <optional>
#include <span>
#include <string>
#include "base/system.hpp"

namespace tcwatch::host {

std::optional<int> rank();
// A rank, or one node's launcher of ranks.
bool is_one_of_several();

// Starts with the UTC time, and is never made twice.
std::string unique_name();

// A new name for a capture of the process `pid`, and how all such names end.
std::string capture_name(int pid);
std::string capture_suffix(int pid);

// To be called at start-up with main()'s arguments: the first preloaded process names the job for its
// children.
void name_job(std::span<char*> arguments);

// Ranks that share no ancestor agree on one through `folder`.
std::string run_id(const std::string& folder);
// For a `tcwatch run`, which is a run of its own unless it is one rank of a launch.
std::string new_run_id(const std::string& folder);

}  // namespace tcwatch::host
