// Stands where the shim does. Each sample is one line on standard output, with tabs between its fields.
#include <dlfcn.h>
#include <semaphore.h>
#include <unistd.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "stack/caller.hpp"

using namespace tcwatch;

#pragma GCC visibility push(default)
extern "C" {

void probe() {
  errno = EDOM;
  const auto caller = stack::find_caller();
  const auto framework = stack::find_framework().value_or(stack::FrameworkVersion{});
  if (errno != EDOM) _exit(3);
  const auto site = caller.site.value_or(stack::Site{});
  write_all(
      STDOUT_FILENO,
      formatted("{}\t{}\t{}\t{}\t{}\t{}\t{}\n", site.file, site.line, site.function, join(caller.scopes, " "),
                caller.backward ? formatted("{}", *caller.backward) : "", framework.name, framework.version));
}

// The layer, its class, the library's line and the packages.
void probe_layer(int afresh) {
  const auto caller = stack::find_caller();
  const auto layer = stack::find_layer(afresh != 0).value_or(stack::Layer{});
  const auto library = caller.library.value_or(stack::Site{});
  write_all(STDOUT_FILENO, formatted("{}\t{}\t{}:{}\t{}\n", layer.name, layer.type, library.line,
                                     library.function, join(caller.packages, " ")));
}

int probe_layers_quietly(int samples, int afresh) {
  stack::find_caller();
  int found = 0;
  while (samples-- > 0) found += static_cast<int>(stack::find_layer(afresh != 0).has_value());
  return found;
}

// Posts `done` on arrival, and again after the sample.
void probe_after(sem_t* gate, sem_t* done) {
  sem_post(done);
  sem_wait(gate);
  probe();
  sem_post(done);
}

int probe_quietly(int samples) {
  int found = 0;
  while (samples-- > 0) found += static_cast<int>(stack::find_caller().site.has_value());
  return found;
}

// PyTorch allocates each result through this, so operators on the CPU can be sampled from within.
int posix_memalign(void** memory, size_t alignment, size_t size) noexcept {
  constexpr size_t kMarkedSize = sizeof(float) * 37 * 41;
  static const auto real = reinterpret_cast<decltype(&posix_memalign)>(dlsym(RTLD_NEXT, "posix_memalign"));
  if (size == kMarkedSize) probe();
  return real(memory, alignment, size);
}
}
#pragma GCC visibility pop
