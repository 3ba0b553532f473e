// What a cubin says about each kernel's parameters and resources.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tcwatch::dryrun {

struct KernelLayout {
  std::vector<std::size_t> parameter_sizes;
  int registers = 0;
  int static_shared_bytes = 0;
};

// By mangled name. Throws Error.
std::map<std::string, KernelLayout> read_layouts(std::string_view cubin);

}  // namespace tcwatch::dryrun
