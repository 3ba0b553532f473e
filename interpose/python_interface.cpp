// What the Python package calls, through ctypes. python/tcwatch/_shim.py declares the same functions.
#include <cstring>

#include "base/text.hpp"
#include "capture/host/loader.hpp"
#include "capture/live/regions.hpp"
#include "capture/live/session.hpp"
#include "cupti/tracer.hpp"
#include "interpose/devices.hpp"
#include "interpose/test_report.hpp"
#include "stack/caller.hpp"
#include "stack/python/python_context.hpp"

namespace tcwatch::interpose {
namespace {

constinit const char kPythonDomain = 0, kCoroutineDomain = 0;

// It holds the regions that a coroutine is in: their names, each ended by a null character.
constinit std::atomic<const stack::ContextVariable*> coroutine_regions = nullptr;

void follow_coroutine() {
  static constinit thread_local live::Digest followed = 0;
  const std::string_view names = coroutine_regions.load()->value();
  const live::Digest digest = names.empty() ? 0 : live::digest(names);
  if (std::exchange(followed, digest) != digest)
    live::guarded([&] { live::replace_regions(&kCoroutineDomain, split(names, '\0')); });
}

// The caller frees it.
void* copy_of(const std::string& bytes, std::size_t* size) {
  *size = bytes.size();
  void* copy = std::malloc(bytes.size());
  if (copy != nullptr) bytes.copy(static_cast<char*>(copy), bytes.size());
  return copy;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// Null if TCWATCH_TRACE=off.
const char* tcwatch_shim_path() {
  const char* path = nullptr;
  live::guarded([&] {
    static const std::string absolute = host::absolute(host::shim_object().path);
    if (host::read_settings().trace != host::Trace::off) path = absolute.c_str();
  });
  return path;
}

void tcwatch_open_region(const char* name) {
  live::guarded([&] { live::open_region(&kPythonDomain, name); });
}

void tcwatch_close_region(const char* name) {
  live::guarded([&] { live::close_region(&kPythonDomain, name); });
}

// From now on each thread's regions follow `variable`, which is the same each time.
void tcwatch_follow_coroutines(std::uintptr_t variable, std::size_t context_offset) {
  live::guarded([&] {
    static const stack::ContextVariable regions{
        variable, context_offset, reinterpret_cast<int (*)()>(host::global_symbol("Py_IsInitialized")),
        reinterpret_cast<std::uintptr_t (*)()>(host::global_symbol("PyGILState_GetThisThreadState"))};
    coroutine_regions = &regions;
    live::update_regions = follow_coroutine;
    follow_coroutine();
  });
}

void tcwatch_name_line(const char* file, int line, const char* layer, const char* type) {
  live::guarded([&] { stack::name_generated_line(file, line, {layer, type}); });
}

// This and tcwatch_end_test return null on failure.
void* tcwatch_copy_capture(std::size_t* size) {
  void* copy = nullptr;
  live::guarded([&] { copy = copy_of(capture_so_far(), size); });
  return copy;
}

void tcwatch_begin_test(const char* list) {
  live::guarded([&] { begin_test(list); });
}

void* tcwatch_end_test(std::size_t* size, const char* name) {
  void* copy = nullptr;
  live::guarded([&] { copy = copy_of(end_test(name), size); });
  return copy;
}
}
#pragma GCC visibility pop

}  // namespace tcwatch::interpose
