// Whose job this is: what the user says, and what Slurm or Kubernetes does.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tcwatch::host {

inline constexpr const char* kLabelsVariable = "TCWATCH_LABELS";

// Why a KEY=VALUE cannot be a label. Empty if it can.
std::string label_fault(std::string_view label);

// The variable's text, with one more KEY=VALUE.
std::string with_label(std::string_view labels, std::string_view label);

// The user's win over the scheduler's, a later one over an earlier, and an empty value removes one. Adds a
// complaint for each that is left out.
std::map<std::string, std::string> read_labels(std::vector<std::string>& complaints);

}  // namespace tcwatch::host
