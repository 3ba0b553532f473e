// What every format of the check says. The results are plain text: escape them for the format.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "report/gate/check.hpp"

namespace tcwatch::gate {

// "tf32_off: missed, 42% of matrix time, new since the baseline"
std::string title_of(const CheckedFinding& checked, const CheckResult& result);

// Labelled lines: the fix, its risk, the saving, the sites and the id.
std::vector<std::pair<std::string_view, std::string>> details_of(const CheckedFinding& checked);

// The finding's message, its size, its details and its snippet, one to a line and free of control characters.
std::string explanation_of(const CheckedFinding& checked, const CheckResult& result);

}  // namespace tcwatch::gate
