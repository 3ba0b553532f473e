#define FMT_HEADER_ONLY
#include "base/format.hpp"

#include <fmt/format.h>

namespace tcwatch {

std::string format_erased(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

}  // namespace tcwatch
