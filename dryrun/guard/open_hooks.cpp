// Calls that open a file or a socket.
#include <sys/socket.h>
#include <sys/un.h>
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

bool takes_mode(int flags) {
  return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
}

int flags_of(std::string_view mode) {
  mode = mode.substr(0, mode.find(','));
  const int exclusive = mode.find('x') != std::string_view::npos ? O_EXCL : 0;
  if (mode.starts_with('w')) return kReplace | exclusive;
  if (mode.starts_with('a')) return O_WRONLY | O_CREAT | exclusive;
  return mode.find('+') != std::string_view::npos ? O_RDWR : O_RDONLY;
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

// Empty unless the address is a file's.
std::string path_in(const sockaddr* address, socklen_t size) {
  constexpr std::size_t kStart = offsetof(sockaddr_un, sun_path);
  if (address == nullptr || size <= kStart || address->sa_family != AF_UNIX) return "";
  const char* path = reinterpret_cast<const sockaddr_un*>(address)->sun_path;
  return {path, strnlen(path, size - kStart)};
}

template <class Call>
int call_with_address(const Call& call, int socket, std::string_view path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.copy(address.sun_path, sizeof address.sun_path) < path.size()) return result_of(ENAMETOOLONG);
  return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

}  // namespace

#define OPEN_HOOK(name, parameters, arguments, folder)                \
  TCWATCH_HOOK(int, name, parameters) {                               \
    va_list rest;                                                     \
    va_start(rest, flags);                                            \
    const mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0; \
    va_end(rest);                                                     \
    const Diversion diverted = opening(folder, path, flags);          \
    return diverted.apply(path) ? next_##name() arguments : -1;       \
  }

#define TEMPORARY_HOOK(name, parameters, arguments)                                      \
  TCWATCH_HOOK(int, name, parameters) {                                                  \
    return make_temporary(pattern, [&](char* path) { return next_##name() arguments; }); \
  }

// clang-format off
#define OPEN_HOOKS(bits)                                                                                     \
  OPEN_HOOK(open##bits, (const char* path, int flags, ...), (path, flags, mode), AT_FDCWD)                   \
  OPEN_HOOK(openat##bits, (int at, const char* path, int flags, ...), (at, path, flags, mode), at)           \
  TCWATCH_PATH_HOOK(int, __open##bits##_2, (const char* path, int flags), (path, flags),                     \
                    opening(AT_FDCWD, path, flags))                                                          \
  TCWATCH_PATH_HOOK(int, __openat##bits##_2, (int at, const char* path, int flags), (at, path, flags),       \
                    opening(at, path, flags))                                                                \
  TCWATCH_PATH_HOOK(int, creat##bits, (const char* path, mode_t mode), (path, mode),                         \
                    opening(AT_FDCWD, path, kReplace))                                                       \
  TCWATCH_PATH_HOOK(int, truncate##bits, (const char* path, off_t size), (path, size),                       \
                    opening(AT_FDCWD, path, O_WRONLY))                                                       \
  TCWATCH_PATH_HOOK(FILE*, fopen##bits, (const char* path, const char* mode), (path, mode),                  \
                    opening(AT_FDCWD, path, flags_of(mode)))                                                 \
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

// A diverted path may not fit an address, so the socket gets a short one, and a link stands in its place.
TCWATCH_HOOK(int, bind, (int socket, const sockaddr* address, socklen_t size)) {
  const Target place = with_overlay(AT_FDCWD, path_in(address, size).c_str(), Target{kUnaffected},
                                    [](const Overlay& overlay, const std::string& path) -> Target {
                                      Target link = overlay.to_create(path);
                                      if (link.error != 0) return link;
                                      const std::string brief = overlay.socket_for(link.path);
                                      unlink(brief.c_str());
                                      return {error_of(symlink(brief.c_str(), link.path.c_str())), brief};
                                    });
  if (place.error == kUnaffected) return next_bind()(socket, address, size);
  if (place.error != 0) return result_of(place.error == EEXIST ? EADDRINUSE : place.error);
  return call_with_address(next_bind(), socket, place.path);
}

TCWATCH_HOOK(int, connect, (int socket, const sockaddr* address, socklen_t size)) {
  const std::string given = path_in(address, size);
  const char* path = given.c_str();
  const Diversion diverted = reading(AT_FDCWD, path);
  if (!diverted.apply(path)) return -1;
  return path == given ? next_connect()(socket, address, size)
                       : call_with_address(next_connect(), socket, path);
}

}  // namespace tcwatch::guard
