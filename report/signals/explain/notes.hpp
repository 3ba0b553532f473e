// What the signals mean for this job, in plain words.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/model/report.hpp"

namespace tcwatch {

struct SignalNotes {
  std::string headline;  // what the counter logs suggest by themselves; empty if there are none
  std::vector<std::string> notes;
};

// The signals of kernels must come costliest first.
SignalNotes signal_notes(const Report& report, std::optional<bool> matrix_heavy);

}  // namespace tcwatch
