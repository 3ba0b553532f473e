#include "capture/host/loader.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>

// Sanitizers call dlsym while they start, before instrumented code can run.
#define TCWATCH_UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))

namespace tcwatch::host {
namespace {

#if defined(__x86_64__)
constexpr const char* kFirstGlibc = "GLIBC_2.2.5";
#else
constexpr const char* kFirstGlibc = "GLIBC_2.17";
#endif

TCWATCH_UNSANITIZED SymbolLookup libc_dlsym() {
  static void* cached = nullptr;
  void* found = __atomic_load_n(&cached, __ATOMIC_RELAXED);
  if (found == nullptr) {
    found = dlvsym(RTLD_NEXT, "dlsym", kFirstGlibc);
    __atomic_store_n(&cached, found, __ATOMIC_RELAXED);
  }
  return reinterpret_cast<SymbolLookup>(found);
}

// A failed lookup of ours must not show up in the host's next dlerror().
void* quietly(void* result) {
  if (result == nullptr) dlerror();
  return result;
}

void* foreign_symbol(void* handle, const char* name) {
  void* found = handle != nullptr ? quietly(libc_dlsym()(handle, name)) : nullptr;
  return found != nullptr && !in_shim(found) ? found : nullptr;
}

// Calls `visit(info)` for each object in load order, until it returns true.
template <class Visit>
void visit_objects(Visit visit) {
  dl_iterate_phdr([](dl_phdr_info* info, std::size_t,
                     void* closure) -> int { return (*static_cast<Visit*>(closure))(*info); },
                  &visit);
}

bool holds(const dl_phdr_info& info, const void* address) {
  return std::ranges::any_of(std::span(info.dlpi_phdr, info.dlpi_phnum), [&](const ElfW(Phdr) & segment) {
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(address) - info.dlpi_addr - segment.p_vaddr;
    return segment.p_type == PT_LOAD && offset < segment.p_memsz;
  });
}

const char kInsideShim = 0;

}  // namespace

TCWATCH_UNSANITIZED SymbolLookup next_dlsym() {
  static void* cached = nullptr;
  void* found = __atomic_load_n(&cached, __ATOMIC_RELAXED);
  if (found == nullptr) {
    found = libc_dlsym()(RTLD_NEXT, "dlsym");
    __atomic_store_n(&cached, found, __ATOMIC_RELAXED);
  }
  return reinterpret_cast<SymbolLookup>(found);
}

int next_dlclose(void* handle) {
  return reinterpret_cast<decltype(&dlclose)>(next_symbol("dlclose"))(handle);
}

std::string_view LoadedObject::major_version() const {
  constexpr std::string_view kMark = ".so.";
  const std::size_t mark = file_name().find(kMark);
  if (mark == std::string_view::npos) return {};
  const std::string_view version = file_name().substr(mark + kMark.size());
  return version.substr(0, version.find('.'));
}

void* LoadedObject::pin() const {
  return path.empty() ? nullptr : quietly(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD));
}

void* LoadedObject::symbol(const char* name) const {
  void* handle = pin();
  if (handle == nullptr) return nullptr;
  void* found = foreign_symbol(handle, name);
  next_dlclose(handle);
  return found;
}

bool LoadedObject::defines(const char* name) const {
  const auto owner = object_at(symbol(name));
  return owner && owner->path == path;
}

std::vector<LoadedObject> loaded_objects() {
  std::vector<LoadedObject> objects;
  visit_objects([&](const dl_phdr_info& info) {
    objects.push_back({info.dlpi_name, objects.size()});
    return false;
  });
  return objects;
}

// Not dladdr, which also searches the object's symbols: that takes milliseconds in a framework's library.
std::optional<LoadedObject> object_at(const void* address) {
  std::optional<LoadedObject> found;
  std::size_t order = 0;
  visit_objects([&](const dl_phdr_info& info) {
    if (holds(info, address)) found = LoadedObject{info.dlpi_name, order};
    ++order;
    return found.has_value();
  });
  return found;
}

std::optional<LoadedObject> newest_object_named(std::string_view prefix) {
  std::optional<LoadedObject> newest;
  for (LoadedObject& object : loaded_objects()) {
    if (object.file_name().starts_with(prefix)) newest = std::move(object);
  }
  return newest;
}

LoadedObject shim_object() {
  return object_at(&kInsideShim).value_or(LoadedObject{});
}

bool in_shim(const void* address) {
  bool inside = false;
  visit_objects([&](const dl_phdr_info& info) {
    const bool shim = holds(info, &kInsideShim);
    inside = shim && holds(info, address);
    return shim;
  });
  return inside;
}

unsigned long long unload_count() {
  unsigned long long count = 0;
  visit_objects([&](const dl_phdr_info& info) {
    count = info.dlpi_subs;
    return true;
  });
  return count;
}

void* global_symbol(const char* name) {
  // RTLD_DEFAULT would also search the shim's own scope, if it was not preloaded.
  return quietly(libc_dlsym()(dlopen(nullptr, RTLD_LAZY), name));
}

void* next_symbol(const char* name) {
  return quietly(next_symbol_or_error(name));
}

void* next_symbol_or_error(const char* name) {
  // Not a tail call, since RTLD_NEXT means "after the object that is returned to".
  void* volatile found = libc_dlsym()(RTLD_NEXT, name);
  return found;
}

void* Scope::symbol(const char* name) const {
  void* global = global_first ? next_symbol(name) : nullptr;
  return global != nullptr ? global : foreign_symbol(handle, name);
}

}  // namespace tcwatch::host
