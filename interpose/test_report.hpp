// Reports from inside the job. A test's is on all that the process and its descendants did while it ran,
// whatever their threads and regions.
#pragma once

#include <string>

namespace tcwatch::interpose {

// As if the process had ended here.
std::string capture_so_far();

// `list` is the file that TCWATCH_CAPTURE_LIST names.
void begin_test(const std::string& list);
// A JSON report, in which the work is one region of this name.
std::string end_test(const std::string& name);

}  // namespace tcwatch::interpose
