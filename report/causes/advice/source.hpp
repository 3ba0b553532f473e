// Cuts code that needs no tcwatch from python/tcwatch/_fixes, where each fix is written.
#pragma once

#include <string>
#include <string_view>

namespace tcwatch::causes {

// The imports and definitions that this Python code uses, and those that they use.
std::string definitions_for(std::string_view code);

// A function as lines to paste, with its parameters as variables. What it returns is assigned to `y`.
std::string body_of(std::string_view function);

}  // namespace tcwatch::causes
