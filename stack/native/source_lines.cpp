#include "stack/native/source_lines.hpp"

#include <backtrace.h>

#include <pthread.h>
#include <atomic>
#include <filesystem>
#include <mutex>

namespace tcwatch::stack {
namespace {

constexpr std::uint64_t kLargestTables = std::uint64_t{64} << 20;

std::uint64_t size_of_line_table(Module& module) try {
  const auto section = module.elf() != nullptr ? module.elf()->section_named(".debug_line") : std::nullopt;
  return section ? section->sh_size : 0;
} catch (const Error&) {
  return 0;
}

// libbacktrace holds the loader's lock while it reads, and a child that was forked meanwhile would never get
// it.
std::mutex& excluding_forks() {
  static constinit std::mutex mutex;
  static constexpr auto kUnlock = [] { mutex.unlock(); };
  static constinit std::atomic<bool> registered = false;
  if (!registered.exchange(true)) pthread_atfork([] { mutex.lock(); }, kUnlock, kUnlock);
  return mutex;
}

void ignore_error(void* /*data*/, const char* /*message*/, int /*number*/) {}

// The first answer is the innermost of the inlined calls.
int take_line(void* site, std::uintptr_t /*address*/, const char* file, int line, const char* /*function*/) {
  if (file != nullptr)
    *static_cast<std::optional<Site>*>(site) = Site{std::filesystem::path(file).lexically_normal(), line};
  return 1;
}

}  // namespace

std::optional<Site> SourceLines::find(const Modules& modules, Module& module, std::uintptr_t address) {
  if (size_of_line_table(module) == 0) return std::nullopt;
  if (!read_.contains(&module)) {
    read_.insert(modules.loaded().begin(), modules.loaded().end());
    std::uint64_t size = 0;
    for (Module* each : modules.loaded()) size += size_of_line_table(*each);
    if (size <= kLargestTables) state_ = backtrace_create_state(nullptr, 0, ignore_error, nullptr);
  }
  std::optional<Site> site;
  const std::lock_guard lock(excluding_forks());
  if (state_ != nullptr) backtrace_pcinfo(state_, address, take_line, ignore_error, &site);
  return site;
}

}  // namespace tcwatch::stack
