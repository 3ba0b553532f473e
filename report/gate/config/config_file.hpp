#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "report/gate/policy.hpp"

namespace tcwatch::gate {

inline constexpr std::size_t kLargestConfig = 1 << 20;

// Reads TOML. Throws an Error that begins with the path and the line.
Policy parse_config(std::string_view text, const std::string& path);

}  // namespace tcwatch::gate
