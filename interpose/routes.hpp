// Finds the function that a caller would have reached without the shim. A process can hold several copies of
// a library, each visible only to the objects that were loaded with it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "interpose/describe/library.hpp"

namespace tcwatch::interpose {

// One real function. Never freed.
struct Binding {
  const char* name;
  void* function;
  const Library* library;  // null if the call is only to be passed on
};

// Like cuBLAS, cuDNN and CUPTI, every wrapped function returns an int-sized status.
template <class... Args>
int forward(const Binding& real, Args... arguments) {
  return reinterpret_cast<int (*)(Args...)>(real.function)(arguments...);
}

bool is_nvidia_library(const host::LoadedObject& object);

// As the loader would bind `name` in the object that holds `caller`. Null if it would not.
const Binding* binding_as_linked(const char* name, const void* caller);
// For a function that dlsym found through a handle.
const Binding& binding_of(const char* name, void* function);

struct KnownCaller {
  const void* address;
  const char* name;
  mutable std::atomic<const Binding*> binding;  // null once forgotten
  const KnownCaller* next;
};
inline constinit std::array<std::atomic<const KnownCaller*>, 1024> known_callers{};

inline std::atomic<const KnownCaller*>& callers_like(const void* address) {
  return known_callers[reinterpret_cast<std::uintptr_t>(address) % known_callers.size()];
}

inline const KnownCaller* known_caller(const char* name, const void* address) {
  const KnownCaller* known = callers_like(address).load(std::memory_order_acquire);
  while (known != nullptr && (known->address != address || known->name != name)) known = known->next;
  return known;
}

const Binding& bind_caller(const char* name, const void* caller) noexcept;

// For a call that the loader sent to the shim. `name` is compared by address.
inline const Binding& binding_for_call(const char* name, const void* caller) {
  const KnownCaller* known = known_caller(name, caller);
  const Binding* binding = known != nullptr ? known->binding.load(std::memory_order_acquire) : nullptr;
  return binding != nullptr ? *binding : bind_caller(name, caller);
}

// After an object is unloaded, another may take its addresses.
void forget_callers();

}  // namespace tcwatch::interpose
