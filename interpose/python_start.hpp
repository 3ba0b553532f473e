// Brings tcwatch's package into a Python of the job, with no change to PYTHONPATH or sys.path.
#pragma once

namespace tcwatch::interpose {

// To be called at start-up. Does nothing in a process that holds no Python 3.9 or later.
void offer_python_package();

}  // namespace tcwatch::interpose
