// Global state, locking and symbol lookup for a library that is preloaded into the job.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "base/format.hpp"

namespace tcwatch::dryrun {

// State that is never destroyed, since programs call CUDA from their own static destructors.
template <class State>
State& global_state() {
  static auto* const state = new State;
  return *state;
}

// The one lock over the device's state. Libraries register their kernels under the loader's lock, so whoever
// holds this one must not call the loader, nor a callback that might.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_device();

// Writes a line to standard error, once for each distinct text.
void warn_once(const std::string& message);
// The same, for a call that fails here and would not on a GPU. The shim puts it in the report.
void refuse_once(const std::string& message);

// A function of one of NVIDIA's own libraries, also when that was loaded RTLD_LOCAL. Null if it is not
// loaded.
void* real_function(const char* soname, const char* name);
// The same, for a library such as "libcublas" whose major version is CUDA's.
void* real_toolkit_function(const std::string& library, const char* name);

// Writes an output parameter, unless the caller passed null.
template <class Result, class Value>
void store(Result* result, const Value& value) {
  if (result != nullptr) *result = static_cast<Result>(value);
}

inline std::uintptr_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

}  // namespace tcwatch::dryrun
