// fmt behind one compiled function: the shim links no libfmt, and callers include only its light header.
#pragma once

#include <fmt/core.h>

#include <string>

namespace tcwatch {

std::string format_erased(fmt::string_view pattern, fmt::format_args args);

// Not named `format`, which argument-dependent lookup would confuse with std::format.
template <class... Args>
std::string formatted(fmt::format_string<const Args&...> pattern, const Args&... args) {
#if FMT_VERSION >= 100000
  return format_erased(pattern.get(), fmt::make_format_args(args...));
#else
  return format_erased(pattern, fmt::make_format_args(args...));
#endif
}

}  // namespace tcwatch
