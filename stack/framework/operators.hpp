// What the mangled name of one of PyTorch's exported functions says about the calls within it.
#pragma once

#include <string>
#include <string_view>

namespace tcwatch::stack {

// "aten::linear" for at::_ops::linear::call, and "MmBackward0" for that node's apply. Else empty.
std::string scope_of(std::string_view symbol);

bool is_autograd_engine(std::string_view symbol);

}  // namespace tcwatch::stack
