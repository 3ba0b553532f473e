// What the recording side, the readers and the commands all ask of the machine.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace tcwatch {

std::int64_t now_ns();  // since the epoch
std::string host_name();
// It may belong to another user, or be waiting for its parent.
bool process_exists(pid_t pid);

}  // namespace tcwatch
