// Tools spell one kernel differently: mangled, with casts in its arguments, or without its namespaces.
#pragma once

#include <string>
#include <string_view>

namespace tcwatch {

// What all spellings of a kernel have in common.
struct KernelIdentity {
  std::string function;
  std::string arguments;  // empty where there are none, or the spelling does not give them
  auto operator<=>(const KernelIdentity&) const = default;
};

KernelIdentity kernel_identity(std::string_view name);

}  // namespace tcwatch
