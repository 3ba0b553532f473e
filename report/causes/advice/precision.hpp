// How to allow TF32 or half precision, in each framework's terms.
#pragma once

#include "report/causes/rule.hpp"

namespace tcwatch::causes {

inline constexpr const char* kTf32Risk =
    "TF32 keeps 10 of FP32's 23 mantissa bits in each product. Training usually tolerates that; geometry, "
    "solvers and tight tests may not.";

Fix allow_tf32_in_products(const Situation& s);
Fix allow_tf32_in_convolutions(const Situation& s);

// The job's own 16-bit type if this GPU takes it, else BF16 if it takes that, else FP16.
DataType half_type(const Facts& f);
Remedy autocast_to(DataType type);
Fix use_half_precision(const Situation& s);
std::string half_precision_risk(const Situation& s);

// A sentence, with a space before it, where this GPU can build the type from narrow products. Else empty.
std::string offer_emulation(const Situation& s);

}  // namespace tcwatch::causes
