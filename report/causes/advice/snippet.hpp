// Helpers for the code that findings offer.
#pragma once

#include <functional>

#include "report/causes/rule.hpp"

namespace tcwatch::causes {

// Only for a PyTorch job: no test runs another framework's code.
std::optional<Snippet> pytorch_code(const Situation& s, Placement where, std::string code);

// A fix that `tcwatch tune` can apply to a PyTorch job. Its snippet makes the same call.
Fix automatic(const Situation& s, std::string text, Remedy remedy);

// "768, 1024": the distinct sizes that `size_of` gives the finding's operations, 0 aside.
std::string sizes_text(const Situation& s, const std::function<std::int64_t(const Facts&)>& size_of);

// An automatic fix by a function of python/tcwatch/_fixes/switches.py, whose snippet is its body.
Fix by_switch(const Situation& s, std::string text, std::string label, std::string_view function,
              Precision precision = Precision::same);

// A sentence, with a space before it, where a model library runs its slow path for want of a package of
// kernels. Else empty.
std::string missing_kernels(const Situation& s);

// How to learn the sizes that a trace or a table lacks.
std::string record_sizes(const Situation& s);

// An example line, only for a program that calls cuBLAS or cuDNN itself.
std::optional<Snippet> library_code(const Situation& s, std::string code);

// A Python string literal that holds exactly this text.
std::string python_string(std::string_view text);

std::string_view torch_dtype(DataType type);  // "torch.bfloat16"

}  // namespace tcwatch::causes
