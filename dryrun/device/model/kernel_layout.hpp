// What a cubin says about each kernel's resources.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

namespace tcwatch::dryrun {

struct KernelLayout {
  int registers = 0;
  int static_shared_bytes = 0;
};

// By mangled name. Throws Error.
std::map<std::string, KernelLayout> read_layouts(std::string_view cubin);

}  // namespace tcwatch::dryrun
