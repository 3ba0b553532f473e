#include "dryrun/device/process.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <set>

#include "base/files.hpp"

namespace tcwatch::dryrun {
namespace {

struct ForkSafeMutex {
  // A child cannot unlock what its parent's thread locked, so it starts with a new mutex.
  ForkSafeMutex() {
    pthread_atfork([] { global_state<ForkSafeMutex>().mutex.lock(); },
                   [] { global_state<ForkSafeMutex>().mutex.unlock(); },
                   [] { new (&global_state<ForkSafeMutex>().mutex) std::recursive_mutex; });
  }
  std::recursive_mutex mutex;
};

struct PrintedWarnings : std::set<std::string> {};

}  // namespace

std::unique_lock<std::recursive_mutex> lock_device() {
  return std::unique_lock(global_state<ForkSafeMutex>().mutex);
}

void warn_once(const std::string& message) {
  const auto lock = lock_device();
  if (global_state<PrintedWarnings>().insert(message).second)
    write_all(STDERR_FILENO, "tcwatch: dry run: " + message + "\n");
}

void refuse_once(const std::string& message) {
  warn_once(message);
  if (void* note = dlsym(RTLD_DEFAULT, "tcwatch_warn"))
    reinterpret_cast<void (*)(const char*, const char*)>(note)("refused", message.c_str());
}

void* real_function(const char* soname, const char* name) {
  void* library = dlopen(soname, RTLD_NOLOAD | RTLD_LAZY);
  return dlsym(library != nullptr ? library : RTLD_NEXT, name);
}

void* real_toolkit_function(const std::string& library, const char* name) {
  void* newer = real_function((library + ".so.13").c_str(), name);
  return newer != nullptr ? newer : real_function((library + ".so.12").c_str(), name);
}

}  // namespace tcwatch::dryrun
