#include "interpose/routes.hpp"

#include <cupti_result.h>

#include <algorithm>
#include <string_view>

#include "base/format.hpp"
#include "capture/live/session.hpp"

namespace tcwatch::interpose {
namespace {

using host::LoadedObject;

// A set that only grows. It takes no lock, since filling it needs the loader's, which a caller may hold.
template <class Value>
class GrowingSet {
 public:
  const Value& find_or_add(auto matches, auto make) {
    Node* made = nullptr;
    for (Node* head = head_;;) {
      for (Node* node = head; node != nullptr; node = node->next) {
        if (!matches(node->value)) continue;
        delete made;
        return node->value;
      }
      if (made == nullptr) made = new Node{make(), nullptr};
      made->next = head;
      if (head_.compare_exchange_strong(head, made)) return made->value;
    }
  }

 private:
  struct Node {
    Value value;
    Node* next;
  };
  std::atomic<Node*> head_ = nullptr;
};

constinit GrowingSet<Library> libraries;
constinit GrowingSet<Binding> bindings;

const Binding& bind(const char* name, void* function, const host::Scope& scope) {
  const Library* library = &libraries.find_or_add([&](const Library& known) { return known.scope == scope; },
                                                  [&] { return Library{scope}; });
  return bindings.find_or_add(
      [&](const Binding& known) {
        return known.name == name && known.function == function && known.library == library;
      },
      [&] { return Binding{name, function, library}; });
}

// NVIDIA's symbols carry their library's major version, so the loader would pass over another major's.
bool other_major(const std::optional<LoadedObject>& global, const std::optional<LoadedObject>& own) {
  return global && own && is_nvidia_library(*global) && is_nvidia_library(*own) &&
         !global->major_version().empty() && !own->major_version().empty() &&
         global->major_version() != own->major_version();
}

// In the library that was loaded last, NVIDIA's own names first.
void* anywhere(const char* name) {
  std::vector<LoadedObject> objects = host::loaded_objects();
  std::ranges::reverse(objects);
  for (const bool only_nvidia : {true, false}) {
    for (const LoadedObject& object : objects) {
      void* function = !only_nvidia || is_nvidia_library(object) ? object.symbol(name) : nullptr;
      if (function != nullptr) return function;
    }
  }
  return nullptr;
}

void remember_caller(const void* caller, const Binding& binding) {
  if (const KnownCaller* known = known_caller(binding.name, caller)) return known->binding.store(&binding);
  auto* added = new KnownCaller{caller, binding.name, &binding, callers_like(caller)};
  while (!callers_like(caller).compare_exchange_weak(added->next, added)) {
  }
}

template <int kStatus>
int fail() {
  return kStatus;
}

Binding unavailable(const char* name) {
  const std::string_view function = name;
  int (*stand_in)() = function.starts_with("cublas")  ? fail<CUBLAS_STATUS_NOT_INITIALIZED>
                      : function.starts_with("cudnn") ? fail<CUDNN_STATUS_NOT_INITIALIZED>
                                                      : fail<CUPTI_ERROR_NOT_INITIALIZED>;
  return {name, reinterpret_cast<void*>(stand_in), nullptr};
}

}  // namespace

bool is_nvidia_library(const LoadedObject& object) {
  const std::string_view name = object.file_name();
  return name.starts_with("libcublas") || name.starts_with("libcudnn") || name.starts_with("libcupti");
}

const Binding& binding_of(const char* name, void* function) {
  const auto owner = host::object_at(function);
  return bind(name, function, {owner ? owner->pin() : nullptr});
}

const Binding* binding_as_linked(const char* name, const void* caller) {
  const auto object = host::object_at(caller);
  void* own = object ? object->symbol(name) : nullptr;
  void* global = host::next_symbol(name);
  const auto global_owner = host::object_at(global), own_owner = host::object_at(own);
  if (global == nullptr || other_major(global_owner, own_owner)) {
    return own != nullptr ? &binding_of(name, own) : nullptr;
  }
  // A preloaded library may replace the call and leave the descriptors to the caller's own library.
  const auto& owner = own_owner ? own_owner : global_owner;
  return &bind(name, global, {owner ? owner->pin() : nullptr, true});
}

const Binding& bind_caller(const char* name, const void* caller) noexcept {
  const Binding* binding = nullptr;
  live::guarded([&] {
    binding = binding_as_linked(name, caller);
    // The return address misleads after a tail call, or a call through a pointer that another object took.
    if (binding == nullptr) {
      if (void* function = anywhere(name)) binding = &binding_of(name, function);
    }
    if (binding == nullptr) {
      return live::Session::get().print(
          live::Notice::library_missing,
          formatted("{} was called, but no loaded library defines it. Link the program to that library.",
                    name));
    }
    remember_caller(caller, *binding);
  });
  if (binding != nullptr) return *binding;
  // Out of memory, perhaps: the job's call must still go through.
  void* function = host::next_symbol(name);
  static constinit thread_local Binding last_resort{};
  return last_resort = function != nullptr ? Binding{name, function, nullptr} : unavailable(name);
}

void forget_callers() {
  for (const auto& callers : known_callers) {
    for (const KnownCaller* known = callers; known != nullptr; known = known->next) known->binding = nullptr;
  }
}

}  // namespace tcwatch::interpose
