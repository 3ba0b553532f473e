#include "stack/native/native_frames.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/demangle.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "stack/framework/frameworks.hpp"
#include "stack/framework/operators.hpp"

namespace tcwatch::stack {
namespace {

constexpr std::size_t kMostAddresses = 65536;

constexpr auto kRuntimeLibraries = std::to_array<std::string_view>(
    {"ld-",         "libasan.",    "libc-",       "libc.",     "libc++",     "libcublas",
     "libcuda.",    "libcudart",   "libcudnn",    "libcufft",  "libcupti",   "libcurand",
     "libcusolver", "libcusparse", "libcutensor", "libffi",    "libgcc_s",   "libgomp",
     "libnccl",     "libnvblas",   "libpthread",  "libstdc++", "libtcwatch", "libtsan."});

// CUDA's code within a program: the static runtime, inline functions of its headers, and nvcc's launch stubs.
constexpr std::string_view kCudaFunctions[] = {
    "libcudart_static", "__cuda",          "__device_stub", "__wrapper__device_stub",
    "cudaLaunch",       "cudaGraphLaunch", "cublasGemm",    "cublasMigrate"};

template <class Prefixes>
bool starts_with_any(std::string_view text, const Prefixes& prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

// Where the bracket that ends `text` opens.
std::size_t opening_of(std::string_view text, char open, char close) {
  int depth = 0;
  for (auto at = text.size(); at-- > 0;) {
    depth += static_cast<int>(text[at] == close) - static_cast<int>(text[at] == open);
    if (depth == 0) return at;
  }
  return text.size();
}

// Without parameters, template arguments, return type or the compiler's suffix for a clone.
std::string function_name(std::string_view symbol) {
  const std::string text = demangled(symbol.substr(0, symbol.find('.')));
  std::string_view name = text;
  if (const auto end = name.rfind(')'); end != std::string_view::npos) {
    name = name.substr(0, opening_of(name.substr(0, end + 1), '(', ')'));
  }
  if (name.ends_with('>') && !contains(name, "operator")) {
    name = name.substr(0, opening_of(name, '<', '>'));
    const auto space = name.substr(0, name.find_first_of("<(")).rfind(' ');
    if (space != std::string_view::npos) name.remove_prefix(space + 1);
  }
  return std::string(name);
}

}  // namespace

std::optional<Site> NativeFrames::locate(Module& module, std::uintptr_t address) {
  auto symbol = module.function_at(address, SHT_SYMTAB);
  if (symbol.empty()) symbol = module.function_at(address, SHT_DYNSYM);
  auto function = function_name(symbol);
  if (starts_with_any(function, kCudaFunctions)) return std::nullopt;
  auto site = lines_.find(module, address).value_or(Site{module.path()});
  site.function = function.empty() ? formatted("+{:#x}", module.link_address(address)) : std::move(function);
  return site;
}

bool is_interpreter(Module& module) {
  const auto entry = getauxval(AT_ENTRY);
  const bool is_program = module.mapping().start <= entry && entry < module.mapping().end;
  const bool named_so = module.name().starts_with("python") || module.name().starts_with("libpython");
  return module.name().starts_with("libpypy") ||
         ((is_program || named_so) && module.exported("Py_GetVersion") != 0);
}

Owner NativeFrames::owner_of(Module& module) {
  const auto [known, fresh] = owners_.try_emplace(&module, Owner::program);
  if (!fresh) return known->second;
  if (starts_with_any(module.name(), kRuntimeLibraries) ||
      &module == modules_.at(reinterpret_cast<std::uintptr_t>(&function_name))) {
    known->second = Owner::runtime;
  } else if (!framework_of(module.path()).empty()) {
    known->second = Owner::framework;
  } else if (is_interpreter(module)) {
    known->second = Owner::interpreter;
  }
  return known->second;
}

bool NativeFrames::needs_fresh_modules(std::uintptr_t address) const {
  if (frames_.contains(address)) return false;
  // Only the program's own libraries are ever unloaded, and leave their place to another.
  const auto* module = modules_.at(address);
  const auto owner = owners_.find(module);
  return module == nullptr || (owner != owners_.end() && owner->second == Owner::program);
}

NativeFrame& NativeFrames::at(std::uintptr_t address) {
  Module* module = modules_.at(address);
  if (const auto known = frames_.find(address); known != frames_.end() && known->second.module == module)
    return known->second;
  if (frames_.size() >= kMostAddresses) frames_.clear();
  auto& frame = frames_[address] = {module};
  if (module == nullptr) return frame;
  frame.owner = owner_of(*module);
  frame.pytorch = framework_of(module->path()) == kPyTorch;
  // The dispatcher and autograd are both in this one library.
  if (module->name().starts_with("libtorch_cpu")) {
    const auto symbol = module->function_at(address, SHT_DYNSYM);
    frame.scope = scope_of(symbol);
    frame.autograd_engine = is_autograd_engine(symbol);
  }
  return frame;
}

const std::optional<Site>& NativeFrames::site_at(std::uintptr_t address) {
  auto& frame = at(address);
  if (!std::exchange(frame.located, true)) frame.site = locate(*frame.module, address);
  return frame.site;
}

}  // namespace tcwatch::stack
