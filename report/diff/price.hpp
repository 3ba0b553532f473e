// What the time model makes of an operation's recorded arguments. No timing and no choice of kernel enters
// it, so the prices of two runs on one GPU differ only by what the job asked for.
#pragma once

#include <optional>
#include <string>

#include "report/model/hardware.hpp"
#include "report/timing/problem.hpp"

namespace tcwatch::diff {

// Empty where the sizes, the type or the precision are not known.
std::optional<timing::Problem> request_of(const Op& op);
// Of one run.
std::optional<double> price_of(const std::optional<timing::Problem>& request, const Hardware& hardware);
std::string request_text(const timing::Problem& request);  // "tf32", "misaligned bf16"
// The run's first GPU, or a common one where that cannot be timed.
Hardware hardware_for_prices(const Run& run);

}  // namespace tcwatch::diff
