// Reads a context variable of the calling thread without the GIL. That is safe because only this thread
// changes its context, whose mapping is immutable.
#pragma once

#include <cstdint>
#include <string_view>

namespace tcwatch::stack {

struct ContextVariable {
  std::uintptr_t address;
  std::size_t context_offset;  // in a thread's state
  int (*is_initialized)();
  std::uintptr_t (*thread_state)();

  // Its value must be `bytes`. Empty if it has none.
  std::string_view value() const;
};

}  // namespace tcwatch::stack
