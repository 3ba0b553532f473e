// Calls that open a file.
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <cstddef>
#include <cstdio>
#include <cstring>

#include "dryrun/guard/hook.hpp"

namespace tcwatch::guard {
namespace {

constexpr int kReplace = O_WRONLY | O_CREAT | O_TRUNC;
constexpr useconds_t kReaderPollUs = 5000;

bool takes_mode(int flags) {
  return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
}

int flags_of(std::string_view mode) {
  mode = mode.substr(0, mode.find(','));
  const auto flag_if = [&](char letter, int flag) {
    return mode.find(letter) != std::string_view::npos ? flag : 0;
  };
  const int access = flag_if('+', O_RDWR) != 0 ? O_RDWR : flag_if('w', O_WRONLY) | flag_if('a', O_WRONLY);
  return access | flag_if('w', O_CREAT | O_TRUNC) | flag_if('a', O_CREAT) | flag_if('x', O_EXCL) |
         flag_if('e', O_CLOEXEC);
}

// After a failed open. Landlock cannot tell a FIFO from a file, so the Supervisor opens one for the run. It
// must not block, so the wait for a reader is here.
int open_refused_fifo(int at, const char* path, int flags) {
  if (errno != EACCES) return -1;
  const std::string fifo = with_overlay(at, path, std::string(), [](auto& overlay, auto& whole) {
    const Entry entry = overlay.find(whole, Links::follow);
    return entry.type == S_IFIFO ? overlay.location(entry) : "";
  });
  while (!fifo.empty()) {
    const auto file = static_cast<int>(syscall(SYS_openat, kAtSupervisor, fifo.c_str(), flags, 0));
    if (file >= 0 || errno != ENXIO || (flags & O_NONBLOCK) != 0) return file;
    if (usleep(kReaderPollUs) != 0) break;
  }
  return -1;
}

int open_file(int at, const char* path, int flags, mode_t mode = 0) {
  const Diversion diverted = opening(at, path, flags);
  if (!diverted.apply(path)) return -1;
  const int file = TCWATCH_NEXT(openat)(at, path, flags, mode);
  return file >= 0 ? file : open_refused_fifo(at, path, flags);
}

FILE* open_stream(const char* path, const char* mode) {
  const Diversion diverted = opening(AT_FDCWD, path, flags_of(mode));
  if (!diverted.apply(path)) return nullptr;
  if (FILE* stream = TCWATCH_NEXT(fopen)(path, mode)) return stream;
  const int fifo = open_refused_fifo(AT_FDCWD, path, flags_of(mode));
  return fifo < 0 ? nullptr : fdopen(fifo, mode);
}

// Lets `make` fill in the X's of a diverted template, and copies them to the caller's.
template <class Make>
int make_temporary(char* pattern, const Make& make) {
  const char* path = pattern;
  const Diversion diverted = creating(AT_FDCWD, pattern);
  if (!diverted.apply(path)) return -1;
  std::string filled = path;
  const int result = make(filled.data());
  char* slash = std::strrchr(pattern, '/');
  std::ranges::copy(filled.substr(filled.rfind('/') + 1), slash == nullptr ? pattern : slash + 1);
  return result;
}

}  // namespace

#define OPEN_HOOK(name, parameters, at)                               \
  TCWATCH_HOOK(int, name, parameters) {                               \
    va_list rest;                                                     \
    va_start(rest, flags);                                            \
    const mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0; \
    va_end(rest);                                                     \
    return open_file(at, path, flags, mode);                          \
  }

#define TEMPORARY_HOOK(name, parameters, arguments)                                      \
  TCWATCH_HOOK(int, name, parameters) {                                                  \
    return make_temporary(pattern, [&](char* path) { return next_##name() arguments; }); \
  }

// clang-format off
#define OPEN_HOOKS(bits)                                                                                     \
  OPEN_HOOK(open##bits, (const char* path, int flags, ...), AT_FDCWD)                                        \
  OPEN_HOOK(openat##bits, (int at, const char* path, int flags, ...), at)                                    \
  TCWATCH_HOOK(int, __open##bits##_2, (const char* path, int flags)) { return open_file(AT_FDCWD, path, flags); } \
  TCWATCH_HOOK(int, __openat##bits##_2, (int at, const char* path, int flags)) { return open_file(at, path, flags); } \
  TCWATCH_HOOK(int, creat##bits, (const char* path, mode_t mode)) { return open_file(AT_FDCWD, path, kReplace, mode); } \
  TCWATCH_HOOK(FILE*, fopen##bits, (const char* path, const char* mode)) { return open_stream(path, mode); } \
  TCWATCH_PATH_HOOK(int, truncate##bits, (const char* path, off_t size), (path, size),                       \
                    opening(AT_FDCWD, path, O_WRONLY))                                                       \
  TCWATCH_PATH_HOOK(FILE*, freopen##bits, (const char* path, const char* mode, FILE* old), (path, mode, old),\
                    opening(AT_FDCWD, path, flags_of(mode)))                                                 \
  TEMPORARY_HOOK(mkstemp##bits, (char* pattern), (path))                                                     \
  TEMPORARY_HOOK(mkostemp##bits, (char* pattern, int flags), (path, flags))                                  \
  TEMPORARY_HOOK(mkstemps##bits, (char* pattern, int suffix), (path, suffix))                                \
  TEMPORARY_HOOK(mkostemps##bits, (char* pattern, int suffix, int flags), (path, suffix, flags))

OPEN_HOOKS()
OPEN_HOOKS(64)
// clang-format on

TCWATCH_HOOK(char*, mkdtemp, (char* pattern)) {
  const int result =
      make_temporary(pattern, [](char* path) { return next_mkdtemp()(path) == nullptr ? -1 : 0; });
  return result == 0 ? pattern : nullptr;
}

TCWATCH_HOOK(FILE*, tmpfile, ()) {
  std::string path = P_tmpdir "/tmpfXXXXXX";
  const int file = hook_mkstemp(path.data());
  if (file < 0) return nullptr;
  unlink(path.c_str());
  return fdopen(file, "w+b");
}

TCWATCH_HOOK(FILE*, tmpfile64, ()) {
  return hook_tmpfile();
}

// Programs reach shared memory both by name and as files of /dev/shm, and must find the same.
TCWATCH_HOOK(int, shm_open, (const char* name, int flags, mode_t mode)) {
  return hook_open(child_of("/dev/shm", name).c_str(), flags | O_NOFOLLOW | O_CLOEXEC, mode);
}

TCWATCH_HOOK(int, shm_unlink, (const char* name)) {
  return unlink(child_of("/dev/shm", name).c_str());
}

}  // namespace tcwatch::guard
