// Time that lies far above its floor, and that no finding accounts for.
#pragma once

#include "report/model/report.hpp"

namespace tcwatch {

// Gives `far_from_floor` to such operations if together they hold real time, and returns whether they do.
bool mark_unexplained(Report& report);

// What a saved report said of its part of a job may not hold for the whole.
void forget_unexplained(Run& run);

}  // namespace tcwatch
