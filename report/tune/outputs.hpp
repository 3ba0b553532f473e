// What a tuning leaves: a table, tune.json and the file of fixes.
#pragma once

#include "base/style.hpp"
#include "report/tune/choice.hpp"

namespace tcwatch::tune {

inline constexpr const char* kFixesName = "tcwatch_fixes.py";

std::string text_of(const Choice& choice, bool predicted, const std::string& folder, const TextStyle& style);
std::string json_of(const Choice& choice, bool predicted);
std::string fixes_file(const Choice& choice, bool predicted);

// The Python that these calls need.
std::string definitions_of(const std::vector<Candidate>& candidates);

}  // namespace tcwatch::tune
