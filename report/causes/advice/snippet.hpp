// Helpers for the code that findings offer.
#pragma once

#include "report/causes/rule.hpp"

namespace tcwatch::causes {

// Only for a PyTorch job: no test runs another framework's code.
std::optional<Snippet> pytorch_code(const Situation& s, Placement where, std::string code);

// An example line, only for a program that calls cuBLAS or cuDNN itself.
std::optional<Snippet> library_code(const Situation& s, std::string code);

// A Python string literal that holds exactly this text.
std::string python_string(std::string_view text);

std::string_view torch_dtype(DataType type);  // "torch.bfloat16"

}  // namespace tcwatch::causes
