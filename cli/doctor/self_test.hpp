#pragma once

#include <string>

#include "cli/doctor/survey.hpp"

namespace tcwatch::self_test {

// Prints the results, saves them with their evidence in `file`, and returns the exit code.
int run(const cli::Survey& found, const std::string& file);

}  // namespace tcwatch::self_test
