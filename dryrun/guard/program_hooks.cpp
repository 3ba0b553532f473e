// Calls that run a program or load a library, which the run may have written itself.
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

#include "dryrun/guard/hook.hpp"
#include "dryrun/guard/inheritance.hpp"

namespace tcwatch::guard {
namespace {

using Words = char* const*;

// The first program of that name in PATH. The name itself if there is none, so that the call fails as usual.
std::string search_path(const char* name) {
  const char* folders = std::getenv("PATH");
  if (folders == nullptr || std::strchr(name, '/') != nullptr) return name;
  for (const std::string_view folder : split_list(folders)) {
    std::string path = child_of(folder.empty() ? "." : folder, name);
    struct stat status{};
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  return name;
}

// Calls start(path, variables) with the program where it really is, and with the dry run's variables.
template <class Start>
int start_program(const std::string& program, Words variables, const Start& start) {
  const char* path = program.c_str();
  const Diversion diverted = reading(AT_FDCWD, path);
  return diverted.apply(path) ? start(path, Inheritance(variables).variables()) : -1;
}

std::vector<char*> words_of(const char* first, va_list& rest) {
  std::vector<char*> words{const_cast<char*>(first)};
  while (words.back() != nullptr) words.push_back(va_arg(rest, char*));
  return words;
}

// The result outlives the call, so that dlopen's hook has nothing to clean up.
[[gnu::noinline]] const char* library_location(const char* given) {
  static thread_local std::array<char, PATH_MAX> kept;
  if (given == nullptr || std::strchr(given, '/') == nullptr) return given;
  const char* path = given;
  const Diversion diverted = reading(AT_FDCWD, path);
  if (!diverted.apply(path) || path == given) return given;
  return memccpy(kept.data(), path, '\0', kept.size()) == nullptr ? given : kept.data();
}

}  // namespace

// A tail call: the loader searches the RUNPATH of the library that it returns to, which must not be this one.
TCWATCH_HOOK(void*, dlopen, (const char* path, int flags)) {
  return next_dlopen()(library_location(path), flags);
}

TCWATCH_HOOK(int, execve, (const char* program, Words words, Words variables)) {
  return start_program(program, variables,
                       [&](auto path, auto all) { return next_execve()(path, words, all); });
}

TCWATCH_HOOK(int, execvpe, (const char* name, Words words, Words variables)) {
  return start_program(search_path(name), variables,
                       [&](auto path, auto all) { return next_execvpe()(path, words, all); });
}

TCWATCH_HOOK(int, execv, (const char* program, Words words)) {
  return hook_execve(program, words, environ);
}

TCWATCH_HOOK(int, execvp, (const char* name, Words words)) {
  return hook_execvpe(name, words, environ);
}

#define EXECL_HOOK(name, hook, find_variables)                             \
  TCWATCH_HOOK(int, name, (const char* program, const char* first, ...)) { \
    va_list rest;                                                          \
    va_start(rest, first);                                                 \
    const std::vector<char*> words = words_of(first, rest);                \
    const Words variables = find_variables;                                \
    va_end(rest);                                                          \
    return hook(program, words.data(), variables);                         \
  }

#define SPAWN_HOOK(name, find_program)                                                                      \
  TCWATCH_HOOK(int, name,                                                                                   \
               (pid_t * pid, const char* program, const void* actions, const void* attributes, Words words, \
                Words variables)) {                                                                         \
    const int result = start_program(find_program, variables, [&](auto path, auto all) {                    \
      return next_##name()(pid, path, actions, attributes, words, all);                                     \
    });                                                                                                     \
    return result < 0 ? errno : result;                                                                     \
  }

// clang-format off
EXECL_HOOK(execl, hook_execve, environ)
EXECL_HOOK(execlp, hook_execvpe, environ)
EXECL_HOOK(execle, hook_execve, va_arg(rest, Words))
SPAWN_HOOK(posix_spawn, program)
SPAWN_HOOK(posix_spawnp, search_path(program))
// clang-format on

TCWATCH_HOOK(int, posix_spawn_file_actions_addopen,
             (void* actions, int descriptor, const char* path, int flags, mode_t mode)) {
  const Diversion diverted = opening(AT_FDCWD, path, flags);
  if (!diverted.apply(path)) return errno;
  return next_posix_spawn_file_actions_addopen()(actions, descriptor, path, flags, mode);
}

TCWATCH_HOOK(int, posix_spawn_file_actions_addchdir_np, (void* actions, const char* path)) {
  const Diversion diverted = reading(AT_FDCWD, path);
  return diverted.apply(path) ? next_posix_spawn_file_actions_addchdir_np()(actions, path) : errno;
}

}  // namespace tcwatch::guard
