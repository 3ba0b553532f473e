#pragma once

#include "report/names/kernel_name.hpp"

namespace tcwatch::names {

// Of a name, mangled or not.
Motion motion_of(std::string_view name);

}  // namespace tcwatch::names
