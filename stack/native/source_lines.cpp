#include "stack/native/source_lines.hpp"

#include <backtrace.h>

#include <link.h>
#include <atomic>
#include <filesystem>

namespace tcwatch::stack {
namespace {

constexpr std::uint64_t kLargestTable = std::uint64_t{64} << 20;

std::uint64_t size_of_line_table(Module& module) try {
  const auto section = module.elf() != nullptr ? module.elf()->section_named(".debug_line") : std::nullopt;
  return section ? section->sh_size : 0;
} catch (const Error&) {
  return 0;
}

constinit thread_local bool reading_one_file = false;

void ignore_error(void* /*data*/, const char* /*message*/, int /*number*/) {}

// The first answer is the innermost of the inlined calls.
int take_line(void* site, std::uintptr_t /*address*/, const char* file, int line, const char* /*function*/) {
  if (file != nullptr)
    *static_cast<std::optional<Site>*>(site) = Site{std::filesystem::path(file).lexically_normal(), line};
  return 1;
}

}  // namespace

// libbacktrace would read every loaded library, and its separate debug files, under the loader's lock. The
// linker sends it here, where the file that it was given is the only one, at its link addresses.
extern "C" int __real_dl_iterate_phdr(int (*visit)(dl_phdr_info*, std::size_t, void*), void* data);
extern "C" int __wrap_dl_iterate_phdr(int (*visit)(dl_phdr_info*, std::size_t, void*), void* data) {
  if (!reading_one_file) return __real_dl_iterate_phdr(visit, data);
  dl_phdr_info program{.dlpi_name = ""};
  return visit(&program, sizeof program, data);
}

std::optional<Site> SourceLines::find(Module& module, std::uintptr_t address) {
  const auto [state, is_new] = states_.try_emplace(&module);
  if (const std::uint64_t size = is_new ? size_of_line_table(module) : 0; size > 0 && size <= kLargestTable)
    state->second = backtrace_create_state(module.path().c_str(), 0, ignore_error, nullptr);
  std::optional<Site> site;
  if (state->second == nullptr) return site;
  reading_one_file = true;
  backtrace_pcinfo(state->second, module.link_address(address), take_line, ignore_error, &site);
  reading_one_file = false;
  return site;
}

}  // namespace tcwatch::stack
