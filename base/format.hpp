// fmt behind one compiled function: the shim links no libfmt, and callers include only its light header.
#pragma once

#include <fmt/core.h>

#include <string>

namespace tcwatch {

std::string format_erased(fmt::string_view pattern, fmt::format_args args);

// Not named `format`, which argument-dependent lookup would confuse with std::format.
template <class... Args>
std::string formatted(fmt::format_string<const Args&...> pattern, const Args&... args) {
  return format_erased(pattern, fmt::make_format_args(args...));
}

}  // namespace tcwatch
