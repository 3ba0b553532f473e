// Source lines, from the DWARF of the code that is loaded.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "stack/caller.hpp"
#include "stack/native/modules.hpp"

struct backtrace_state;

namespace tcwatch::stack {

class SourceLines {
 public:
  // Empty where the module has no line table, or the process has too many to read while a job waits.
  std::optional<Site> find(const Modules& modules, Module& module, std::uintptr_t address);

 private:
  // libbacktrace reads the modules that are loaded when it is first asked, and cannot be told of later ones.
  backtrace_state* state_ = nullptr;
  std::set<const Module*> read_;
};

}  // namespace tcwatch::stack
