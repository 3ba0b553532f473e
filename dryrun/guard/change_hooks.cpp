// Calls that make, remove or rename a name, or change a file's attributes.
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

#include "dryrun/guard/hook.hpp"

namespace tcwatch::guard {
namespace {

// The path of a descriptor's file if that is protected: even one opened for reading can change its mode.
std::string protected_path(int descriptor) {
  const Session session;
  const std::string path = session ? absolute("self", descriptor, "") : "";
  if (path.empty() || within(path, session->scratch())) return "";
  const Entry entry = session->find(path, Links::keep);
  return !entry.writable && (entry.type == S_IFREG || entry.is_folder()) ? path : "";
}

template <class Action>
int with_two_paths(int from_at, const char* from, int to_at, const char* to, const Action& action) {
  return with_overlay(from_at, from, kUnaffected, [&](const Overlay& overlay, const std::string& source) {
    if (to == nullptr || *to == '\0') return kUnaffected;
    const std::string destination = absolute("self", to_at, to);
    return destination.empty() ? kUnaffected : action(overlay, source, destination);
  });
}

}  // namespace

#define MAKE_HOOK(name, parameters, arguments, at) \
  TCWATCH_PATH_HOOK(int, name, parameters, arguments, creating(at, path))
#define CHANGE_HOOK(name, parameters, arguments, at, links) \
  TCWATCH_PATH_HOOK(int, name, parameters, arguments, changing(at, path, links))
#define DESCRIPTOR_HOOK(name, parameters, arguments, call_by_path) \
  TCWATCH_HOOK(int, name, parameters) {                            \
    const std::string path = protected_path(file);                 \
    return path.empty() ? next_##name() arguments : call_by_path;  \
  }

// clang-format off
MAKE_HOOK(mkdir, (const char* path, mode_t mode), (path, mode), AT_FDCWD)
MAKE_HOOK(mkdirat, (int at, const char* path, mode_t mode), (at, path, mode), at)
MAKE_HOOK(mkfifo, (const char* path, mode_t mode), (path, mode), AT_FDCWD)
MAKE_HOOK(mkfifoat, (int at, const char* path, mode_t mode), (at, path, mode), at)
MAKE_HOOK(mknod, (const char* path, mode_t mode, dev_t device), (path, mode, device), AT_FDCWD)
MAKE_HOOK(mknodat, (int at, const char* path, mode_t mode, dev_t device), (at, path, mode, device), at)
MAKE_HOOK(symlink, (const char* text, const char* path), (text, path), AT_FDCWD)
MAKE_HOOK(symlinkat, (const char* text, int at, const char* path), (text, at, path), at)

CHANGE_HOOK(chmod, (const char* path, mode_t mode), (path, mode), AT_FDCWD, Links::follow)
CHANGE_HOOK(lchmod, (const char* path, mode_t mode), (path, mode), AT_FDCWD, Links::keep)
CHANGE_HOOK(fchmodat, (int at, const char* path, mode_t mode, int flags), (at, path, mode, flags),
            at, links_of(flags))
CHANGE_HOOK(chown, (const char* path, uid_t user, gid_t group), (path, user, group), AT_FDCWD, Links::follow)
CHANGE_HOOK(lchown, (const char* path, uid_t user, gid_t group), (path, user, group), AT_FDCWD, Links::keep)
CHANGE_HOOK(fchownat, (int at, const char* path, uid_t user, gid_t group, int flags),
            (at, path, user, group, flags), at, links_of(flags))
CHANGE_HOOK(utime, (const char* path, const utimbuf* times), (path, times), AT_FDCWD, Links::follow)
CHANGE_HOOK(utimes, (const char* path, const timeval* times), (path, times), AT_FDCWD, Links::follow)
CHANGE_HOOK(lutimes, (const char* path, const timeval* times), (path, times), AT_FDCWD, Links::keep)
CHANGE_HOOK(futimesat, (int at, const char* path, const timeval* times), (at, path, times), at, Links::follow)
CHANGE_HOOK(utimensat, (int at, const char* path, const timespec* times, int flags), (at, path, times, flags),
            at, links_of(flags))
CHANGE_HOOK(setxattr, (const char* path, const char* name, const void* value, size_t size, int flags),
            (path, name, value, size, flags), AT_FDCWD, Links::follow)
CHANGE_HOOK(lsetxattr, (const char* path, const char* name, const void* value, size_t size, int flags),
            (path, name, value, size, flags), AT_FDCWD, Links::keep)
CHANGE_HOOK(removexattr, (const char* path, const char* name), (path, name), AT_FDCWD, Links::follow)
CHANGE_HOOK(lremovexattr, (const char* path, const char* name), (path, name), AT_FDCWD, Links::keep)

DESCRIPTOR_HOOK(fchmod, (int file, mode_t mode), (file, mode), hook_chmod(path.c_str(), mode))
DESCRIPTOR_HOOK(fchown, (int file, uid_t user, gid_t group), (file, user, group),
                hook_chown(path.c_str(), user, group))
DESCRIPTOR_HOOK(futimes, (int file, const timeval* times), (file, times), hook_utimes(path.c_str(), times))
DESCRIPTOR_HOOK(futimens, (int file, const timespec* times), (file, times),
                hook_utimensat(AT_FDCWD, path.c_str(), times, 0))
DESCRIPTOR_HOOK(fsetxattr, (int file, const char* name, const void* value, size_t size, int flags),
                (file, name, value, size, flags), hook_setxattr(path.c_str(), name, value, size, flags))
DESCRIPTOR_HOOK(fremovexattr, (int file, const char* name), (file, name), hook_removexattr(path.c_str(), name))
// clang-format on

// These calls wait for the Supervisor, where a signal can interrupt them. No caller expects that.
TCWATCH_HOOK(int, unlinkat, (int at, const char* path, int flags)) {
  const int error = with_overlay(at, path, kUnaffected,
                                 [&](auto& overlay, auto& whole) { return overlay.remove(whole, flags); });
  return error == kUnaffected ? TEMP_FAILURE_RETRY(next_unlinkat()(at, path, flags)) : result_of(error);
}

TCWATCH_HOOK(int, unlink, (const char* path)) {
  return hook_unlinkat(AT_FDCWD, path, 0);
}

TCWATCH_HOOK(int, rmdir, (const char* path)) {
  return hook_unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}

TCWATCH_HOOK(int, remove, (const char* path)) {
  if (hook_unlink(path) == 0) return 0;
  return errno == EISDIR ? hook_rmdir(path) : -1;
}

TCWATCH_HOOK(int, renameat2, (int from_at, const char* from, int to_at, const char* to, unsigned flags)) {
  const int error =
      with_two_paths(from_at, from, to_at, to, [&](auto& overlay, auto& source, auto& destination) {
        return overlay.rename(source, destination, flags);
      });
  return error == kUnaffected ? TEMP_FAILURE_RETRY(next_renameat2()(from_at, from, to_at, to, flags))
                              : result_of(error);
}

TCWATCH_HOOK(int, renameat, (int from_at, const char* from, int to_at, const char* to)) {
  return hook_renameat2(from_at, from, to_at, to, 0);
}

TCWATCH_HOOK(int, rename, (const char* from, const char* to)) {
  return hook_renameat(AT_FDCWD, from, AT_FDCWD, to);
}

TCWATCH_HOOK(int, linkat, (int from_at, const char* from, int to_at, const char* to, int flags)) {
  const int error =
      with_two_paths(from_at, from, to_at, to, [&](auto& overlay, auto& source, auto& destination) {
        return overlay.link(source, destination, flags);
      });
  return error == kUnaffected ? TEMP_FAILURE_RETRY(next_linkat()(from_at, from, to_at, to, flags))
                              : result_of(error);
}

TCWATCH_HOOK(int, link, (const char* from, const char* to)) {
  return hook_linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

}  // namespace tcwatch::guard
