#pragma once

#include <string_view>

namespace tcwatch {

std::string_view version();

}  // namespace tcwatch
