#include "interpose/exports.hpp"

#include <algorithm>

#include "interpose/assembly.hpp"
#include "interpose/handlers.hpp"
#include "interpose/hooks.hpp"

namespace tcwatch::interpose {
namespace {

template <const char* kName, auto kHandler>
struct Entries;

template <const char* kName, class... Args, int (*kHandler)(const Binding&, Args...)>
struct Entries<kName, kHandler> {
  static inline constinit CopyBindings bindings{};

  static int exported(Args... arguments) {
    return kHandler(binding_for_call(kName, __builtin_return_address(0)), arguments...);
  }

  template <std::size_t kCopy>
  static int copy(Args... arguments) {
    return kHandler(*bindings[kCopy].load(std::memory_order_acquire), arguments...);
  }

  static std::array<void*, kCopies> copies() {
    return []<std::size_t... kCopy>(std::index_sequence<kCopy...>) {
      return std::array{reinterpret_cast<void*>(&copy<kCopy>)...};
    }(std::make_index_sequence<kCopies>());
  }
};

#define TCWATCH_DECLARE(name, ...)       \
  constexpr char kName_##name[] = #name; \
  using Entries_##name = Entries<kName_##name, __VA_ARGS__>;
TCWATCH_HOOKS(TCWATCH_DECLARE)

#define TCWATCH_LIST(name, ...) Hook{kName_##name, &Entries_##name::bindings, Entries_##name::copies},
constexpr std::array kHooks{TCWATCH_HOOKS(TCWATCH_LIST)};

}  // namespace

#define TCWATCH_EXPORT(name, ...)                                                            \
  extern "C" [[gnu::used, gnu::visibility("hidden")]] constexpr auto* tcwatch_entry_##name = \
      &Entries_##name::exported;                                                             \
  TCWATCH_EXPORT_JUMP(#name, "tcwatch_entry_" #name);
TCWATCH_HOOKS(TCWATCH_EXPORT)

void* Hook::copy_for(const Binding& real) const {
  for (std::size_t i = 0; i < kCopies; ++i) {
    const Binding* taken = nullptr;
    if ((*bindings)[i].compare_exchange_strong(taken, &real) || taken == &real) return copies()[i];
  }
  return real.function;
}

const Hook* find_hook(std::string_view name) {
  const auto* found = std::ranges::find_if(kHooks, [name](const Hook& hook) { return name == hook.name; });
  return found != kHooks.end() ? found : nullptr;
}

}  // namespace tcwatch::interpose
