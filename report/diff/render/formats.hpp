#pragma once

#include <string>

#include "base/style.hpp"
#include "report/diff/comparison.hpp"

namespace tcwatch::diff {

// These two list the largest changes of each kind. The JSON has them all.
std::string diff_text(const Comparison& comparison, const TextStyle& style);
std::string diff_markdown(const Comparison& comparison);

std::string diff_json(const Comparison& comparison);

}  // namespace tcwatch::diff
