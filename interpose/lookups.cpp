// dlsym, for programs that look NVIDIA's functions up instead of linking them. The answer to RTLD_NEXT and
// RTLD_DEFAULT depends on who asks, so any other name goes on with the caller's return address untouched.
// dlopen is not wrapped: it too depends on its caller, for RUNPATH and $ORIGIN.
#include <dlfcn.h>

#include <algorithm>

#include "capture/live/session.hpp"
#include "cupti/tracer.hpp"
#include "interpose/assembly.hpp"
#include "interpose/exports.hpp"

namespace tcwatch::interpose {
namespace {

// NVIDIA's libraries, and others that stand in for them, look each other up to do a call that was seen
// already.
bool passes_calls_on(const void* caller, const char* name) {
  const auto object = host::object_at(caller);
  return object && (is_nvidia_library(*object) || host::in_shim(caller) || object->defines(name));
}

// Whether the C library's answer to this caller would be the shim's own export.
bool would_find_shim(void* handle, const Hook& hook, const void* caller) {
  if (handle == RTLD_DEFAULT) return host::in_shim(host::global_symbol(hook.name));
  const auto asker = host::object_at(caller);
  const std::size_t shim = host::shim_object().order;
  return asker && asker->order < shim &&
         std::ranges::none_of(
             host::loaded_objects(),
             [&](const auto& object) {
               return object.order > asker->order && object.order < shim && object.defines(hook.name);
             });
}

// For RTLD_DEFAULT, RTLD_NEXT and the executable's handle. Null where only the shim has the name.
const Binding* in_global_scope(void* handle, const Hook& hook, const void* caller) {
  return binding_as_linked(hook.name, handle == RTLD_DEFAULT ? caller : nullptr);
}

// Only one copy of CUPTI can be attached to the driver. So a profiler that brings its own, as Triton's Proton
// does, is given the one that the shim has started, or the null device's. In a dry run the same goes for
// every library, which ONNX Runtime opens by its name. Null for any other lookup.
void* in_library_in_use(void* handle, const char* name, const void* caller) {
  if (handle == RTLD_DEFAULT || handle == RTLD_NEXT) return nullptr;
  void* found = nullptr;
  live::guarded([&] {
    const host::Scope null_device{.global_first = true};
    const host::Scope* in_use = live::Session::get().dry_run() ? &null_device : nullptr;
    if (std::string_view(name).starts_with("cupti")) {
      if (in_use == nullptr) in_use = cupti::library_in_use();
    } else if (in_use != nullptr && passes_calls_on(caller, "tcwatchNullDeviceGpu")) {
      return;
    }
    if (in_use != nullptr && host::Scope{handle}.symbol(name) != nullptr) found = in_use->symbol(name);
  });
  return found;
}

void* look_up_wrapped_name(void* handle, const char* name) {
  const void* caller = __builtin_return_address(0);
  void* found = in_library_in_use(handle, name, caller);
  if (find_hook(name) == nullptr) return found;
  const Hook& hook = *find_hook(name);
  const bool by_scope = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
  if (!by_scope && found == nullptr) found = host::next_dlsym()(handle, name);
  if (!by_scope && found == nullptr) return nullptr;
  live::guarded([&] {
    const bool global = by_scope || host::in_shim(found);
    const Binding* real = global ? in_global_scope(handle, hook, caller) : &binding_of(hook.name, found);
    found = real == nullptr                      ? nullptr
            : passes_calls_on(caller, hook.name) ? real->function
                                                 : hook.copy_for(*real);
  });
  // Leaves dlerror() as a lookup with this result would.
  if (found == nullptr) return host::next_symbol_or_error(name);
  dlerror();
  return found;
}

[[gnu::noinline]] bool is_ours_to_answer(void* handle, const char* name, const void* caller) {
  const Hook* hook = find_hook(name);
  if (hook == nullptr) return in_library_in_use(handle, name, caller) != nullptr;
  bool ours = true;
  if (handle == RTLD_DEFAULT || handle == RTLD_NEXT) {
    live::guarded([&] { ours = would_find_shim(handle, *hook, caller); });
  }
  return ours;
}

}  // namespace

// Sanitizers call dlsym while they start, before instrumented code can run.
extern "C" [[gnu::used]] __attribute__((no_sanitize("address", "thread", "undefined"))) host::SymbolLookup
tcwatch_choose_dlsym(void* handle, const char* name, const void* caller) {
  const bool maybe_wrapped = name != nullptr && name[0] == 'c' && name[1] == 'u';
  return maybe_wrapped && is_ours_to_answer(handle, name, caller) ? look_up_wrapped_name : host::next_dlsym();
}
TCWATCH_EXPORT_CHOICE("dlsym", "tcwatch_choose_dlsym");

}  // namespace tcwatch::interpose

extern "C" [[gnu::visibility("default")]] int dlclose(void* handle) noexcept {
  using namespace tcwatch;
  const auto before = host::unload_count();
  const int result = host::next_dlclose(handle);
  if (host::unload_count() != before) interpose::forget_callers();
  return result;
}
