// Calls that run a program or load a library, which the run may have written itself.
// A child stays in the dry run when its parent empties the environment, or sets an LD_PRELOAD of its own.
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/descriptor.hpp"
#include "dryrun/guard/filter/filter.hpp"
#include "dryrun/guard/hook.hpp"

namespace tcwatch::guard {
namespace {

using Words = char* const*;
using Strings = std::vector<std::string>;

constexpr int kMostInterpreters = 4;  // as in the kernel

Strings strings_of(Words words) {
  Strings strings;
  for (; words != nullptr && *words != nullptr; ++words) strings.emplace_back(*words);
  return strings;
}

std::vector<char*> pointers_to(Strings& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& each) { return each.data(); });
  return pointers;
}

// The environment as the process started. Never freed, since exit handlers start programs too.
const Strings* first_variables = nullptr;

[[gnu::constructor]] void keep_first_variables() {
  first_variables = new Strings(strings_of(environ));
}

auto sets_same_variable(std::string_view setting) {
  return
      [prefix = setting.substr(0, setting.find('=') + 1)](auto& other) { return other.starts_with(prefix); };
}

std::string value_in(const Strings& variables, std::string_view prefix) {
  const auto found = std::ranges::find_if(variables, sets_same_variable(prefix));
  return found == variables.end() ? "" : found->substr(prefix.size());
}

// The settings, as NAME=VALUE, that a child needs on top of those that its parent gave it.
Strings missing_from(const Strings& given) {
  const Session session;
  if (!session || first_variables == nullptr) return {};
  Strings missing;
  for (const std::string& setting : *first_variables) {
    const bool is_ours = setting.starts_with("TCWATCH_") || setting.starts_with("CUDA_INJECTION64_PATH=");
    if (is_ours && std::ranges::none_of(given, sets_same_variable(setting))) missing.push_back(setting);
  }
  const std::string ours = value_in(*first_variables, std::string(kPreloadVariable) + '=');
  if (const std::string theirs = value_in(given, "LD_PRELOAD="); theirs.find(ours) == std::string::npos) {
    missing.push_back("LD_PRELOAD=" + ours + (theirs.empty() ? "" : ':' + theirs));
  }
  const std::string folders = value_in(given, "LD_LIBRARY_PATH=");
  if (const std::string all = session->library_path(folders); all != folders) {
    missing.push_back("LD_LIBRARY_PATH=" + all);
  }
  return missing;
}

Strings child_variables(Words given) {
  Strings variables = strings_of(given);
  for (const std::string& setting : missing_from(variables)) {
    std::erase_if(variables, sets_same_variable(setting));
    variables.push_back(setting);
  }
  return variables;
}

std::string shell_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + '\'';
}

// system and popen start their shell without calling the hooks, so that shell starts another with the missing
// settings.
std::string shell_command(const char* command) {
  std::string settings;
  for (const std::string& setting : missing_from(strings_of(environ)))
    settings += shell_quoted(setting) + ' ';
  return settings.empty() ? command
                          : "exec /usr/bin/env " + settings + "/bin/sh -c " + shell_quoted(command) + " sh";
}

bool is_diverted(const std::string& path) {
  return with_overlay(AT_FDCWD, path.c_str(), false,
                      [](auto& overlay, auto& whole) { return overlay.find(whole, Links::follow).diverted; });
}

// What would leave this program free to do harm.
Gaps gaps_for(const std::string& program) {
  const Gaps gaps = with_overlay(AT_FDCWD, "/", Gaps{},
                                 [](auto& overlay, auto&) { return recorded_gaps(overlay.scratch()); });
  return (gaps.writes || gaps.network) && runs_unguarded(program) ? gaps : Gaps{};
}

// Calls start(path, words, variables) with the program where it really is, and with the dry run's variables.
// The kernel would not find an interpreter that the run has made, so a script that needs one is started by
// it.
template <class Start>
int start_program(std::string program, Words given_words, Words given_variables, const Start& start,
                  bool in_new_process = false) {
  Strings words = strings_of(given_words);
  for (int depth = 0; depth < kMostInterpreters && !words.empty(); ++depth) {
    const Strings interpreter = interpreter_of(program);
    if (interpreter.empty() || !(is_diverted(interpreter.front()) || is_diverted(program))) break;
    words.front() = std::exchange(program, interpreter.front());
    words.insert(words.begin(), interpreter.begin(), interpreter.end());
  }
  if (const Gaps gaps = gaps_for(program); gaps.writes || gaps.network) {
    // The filter is for the new process alone, so `env` comes back here in it.
    if (in_new_process && !words.empty()) {
      words.front() = std::exchange(program, "/usr/bin/env");
      words.insert(words.begin(), program);
    } else if (in_new_process || !close_gaps(gaps)) {
      return result_of(EACCES);
    }
  }
  const char* path = program.c_str();
  const Diversion diverted = reading(AT_FDCWD, path);
  Strings variables = child_variables(given_variables);
  return diverted.apply(path) ? start(path, pointers_to(words).data(), pointers_to(variables).data()) : -1;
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

TCWATCH_HOOK(int, system, (const char* command)) {
  return next_system()(command == nullptr ? nullptr : shell_command(command).c_str());
}

TCWATCH_HOOK(FILE*, popen, (const char* command, const char* mode)) {
  return next_popen()(shell_command(command).c_str(), mode);
}

TCWATCH_HOOK(int, execve, (const char* program, Words words, Words variables)) {
  return start_program(program, words, variables, next_execve());
}

TCWATCH_HOOK(int, execvpe, (const char* name, Words words, Words variables)) {
  return start_program(search_path(name), words, variables, next_execvpe());
}

TCWATCH_HOOK(int, fexecve, (int file, Words words, Words variables)) {
  return hook_execve(descriptor_link("self", file).c_str(), words, variables);
}

TCWATCH_HOOK(int, execveat, (int at, const char* path, Words words, Words variables, int /*flags*/)) {
  if (*path == '\0') return hook_fexecve(at, words, variables);
  return hook_execve(*path == '/' ? path : child_of(descriptor_link("self", at), path).c_str(), words,
                     variables);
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
    const int result = start_program(                                                                       \
        find_program, words, variables,                                                                     \
        [&](auto path, auto... rest) { return next_##name()(pid, path, actions, attributes, rest...); },    \
        true);                                                                                              \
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
