// The second line of defence: the kernel refuses the writes that the preloaded guard does not see.
#pragma once

#include <string>
#include <vector>

namespace tcwatch::guard {

// The version of Landlock's interface; 0 where the kernel lacks it or a container withholds it.
int landlock_version();

// Before Linux 6.2 it lets a file be truncated.
bool landlock_covers_all_writes();

// From now on this process and its descendants can write only under `folders`, to devices, and to the
// files that they have inherited. Does nothing without Landlock. Throws Error.
void restrict_writes(const std::vector<std::string>& folders);

}  // namespace tcwatch::guard
