// Knows a framework by its native libraries, and its version by the files installed with them.
#pragma once

#include <string>
#include <string_view>

namespace tcwatch::stack {

constexpr std::string_view kPyTorch = "pytorch";

// Empty for a library of no framework.
std::string_view framework_of(std::string_view library_path);

// Empty if not known.
std::string framework_version(const std::string& library_path);

}  // namespace tcwatch::stack
