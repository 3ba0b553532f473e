// The hooks as functions: exported under NVIDIA's names, and in copies for dlsym to hand out.
#pragma once

#include <array>
#include <atomic>
#include <string_view>

#include "interpose/routes.hpp"

namespace tcwatch::interpose {

// A function that dlsym returned must reach the library that it was asked of, so each has its own copy.
inline constexpr std::size_t kCopies = 6;
using CopyBindings = std::array<std::atomic<const Binding*>, kCopies>;

struct Hook {
  const char* name;
  CopyBindings* bindings;
  std::array<void*, kCopies> (*copies)();

  // The real function itself if the copies have run out.
  void* copy_for(const Binding& real) const;
};

// Null for a name that is not wrapped.
const Hook* find_hook(std::string_view name);

}  // namespace tcwatch::interpose
