// Reads the calling thread's Python frames without the GIL. That is safe because only this thread changes
// them, and each keeps its code object, which is immutable, alive.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "callsite/caller.hpp"
#include "callsite/modules.hpp"

namespace tcwatch::callsite {

struct PythonLayout;

class Python {
 public:
  // Empty unless the module is a release of CPython whose layout is known, with a GIL.
  static std::optional<Python> in(Module& module);

  bool holds_gil() const;

  // The frame whose file `rank` puts lowest, and of those the innermost. A rank of 0 ends the search.
  std::optional<Site> best_frame(const std::function<int(const std::string& file)>& rank) const;

 private:
  using Address = std::uintptr_t;
  Python() = default;
  Address innermost_frame() const;
  Address code_of(Address frame) const;
  int offset_of(Address frame, Address code) const;  // of the current instruction, in bytes
  std::string text_of(Address string) const;

  const PythonLayout* layout_ = nullptr;
  int (*is_initialized_)() = nullptr;
  int (*holds_gil_)() = nullptr;
  Address (*thread_state_)() = nullptr;
  int (*line_at_)(Address code, int offset) = nullptr;
};

}  // namespace tcwatch::callsite
