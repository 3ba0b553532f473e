// Source lines, from the DWARF of the code that is loaded.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "stack/caller.hpp"
#include "stack/native/modules.hpp"

struct backtrace_state;

namespace tcwatch::stack {

class SourceLines {
 public:
  // Empty where the module has no line table, or one too large to read while a job waits.
  std::optional<Site> find(Module& module, std::uintptr_t address);

 private:
  std::map<const Module*, backtrace_state*> states_;
};

}  // namespace tcwatch::stack
