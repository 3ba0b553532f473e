// The sizes to pad to, and code that pads without changing a checkpoint.
#pragma once

#include "report/causes/rule.hpp"

namespace tcwatch::causes {

std::int64_t rounded_up(std::int64_t size, std::int64_t multiple);

// In elements. 8 serves FP32 too, and still does after a move to half precision.
std::int64_t multiple_for(const Facts& f);

// This size first, then those of the job that must keep their ratio to it: a fused gate or QKV, or heads
// times head size. Every size gets the same new value from whichever of them is asked.
std::vector<SizeChange> changes_for(std::int64_t size, const Facts& f);

// Pads the operands of each product or convolution that has this size, and slices the result.
Fix pad_at_the_call(const Situation& s, std::string text, std::int64_t size);

// For a program that calls the libraries itself: the new values of the arguments at fault.
std::optional<Snippet> padded_numbers_code(const Situation& s);

}  // namespace tcwatch::causes
