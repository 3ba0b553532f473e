// Reads the calling thread's Python frames without the GIL. That is safe because only this thread changes
// them, and each keeps its arguments and its code object, which is immutable, alive.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stack/caller.hpp"
#include "stack/native/modules.hpp"
#include "stack/python/python_objects.hpp"

namespace tcwatch::stack {

class Python {
 public:
  using Address = PythonObjects::Address;

  struct Frame {
    Address code = 0;
    int offset = 0;      // of the current instruction, in bytes
    Address module = 0;  // the first argument, if it is a torch.nn.Module
  };

  // Empty unless the module is a release of CPython whose layout is known, with a GIL.
  static std::optional<Python> in(Module& module);

  bool holds_gil() const;

  std::vector<Frame> frames() const;  // innermost first
  std::string file_of(const Frame& frame) const;
  int line_of(const Frame& frame) const;
  std::string name_of(const Frame& frame) const;
  std::string qualified_name_of(const Frame& frame) const;  // with its class, from Python 3.11 on

  // For what the frames do not keep alive.
  PythonObjects objects_in(const CheckedMemory& memory) const { return PythonObjects(*layout_, &memory); }

 private:
  Python() = default;
  PythonObjects objects() const { return PythonObjects(*layout_); }
  Address innermost_frame() const;
  Address code_of(Address frame) const;
  int offset_of(Address frame, Address code) const;
  Address module_of(Address frame, Address code) const;
  std::string text_in(const Frame& frame, std::size_t field) const;

  const PythonLayout* layout_ = nullptr;
  int (*is_initialized_)() = nullptr;
  int (*holds_gil_)() = nullptr;
  Address (*thread_state_)() = nullptr;
  int (*line_at_)(Address code, int offset) = nullptr;
};

}  // namespace tcwatch::stack
