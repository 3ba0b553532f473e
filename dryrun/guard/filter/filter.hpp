// The seccomp filters of a dry run.
#pragma once

#include <string>

#include "base/descriptor.hpp"

namespace tcwatch::guard {

// What nothing else in the kernel protects.
struct Gaps {
  bool writes = false, network = false;
};

// The fifth argument of a socket call whose address has been checked. It then does not wait for the
// supervisor, where a signal could cancel it.
inline constexpr int kUnfiltered = 0x7c3a;

// From now on the kernel hands these calls, of this process and its descendants, to the holder of the result.
// That is empty where the kernel cannot: before Linux 5.5, or under another supervisor.
Descriptor hand_calls_over(Gaps gaps);

// For a run with no supervisor. The scratch folder tells its processes.
void record_gaps(const std::string& scratch, Gaps gaps);
Gaps recorded_gaps(const std::string& scratch);

// Whether the program is statically linked, so that the guard cannot enter it.
bool runs_unguarded(const std::string& program);
// Before such a program starts: refuses every call that could go through the gaps. False if it cannot.
bool close_gaps(Gaps gaps);

}  // namespace tcwatch::guard
