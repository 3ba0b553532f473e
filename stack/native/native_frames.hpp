// What each return address on a native stack stands for. An address is looked up once.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include "stack/caller.hpp"
#include "stack/native/modules.hpp"
#include "stack/native/source_lines.hpp"

namespace tcwatch::stack {

// `runtime` is CUDA, the C and C++ libraries and tcwatch itself.
enum class Owner { runtime, interpreter, framework, program };

struct NativeFrame {
  Module* module = nullptr;
  Owner owner = Owner::runtime;
  std::string scope;
  bool pytorch = false;
  bool autograd_engine = false;
  bool located = false;
  std::optional<Site> site;  // once located; empty for CUDA's own code within the program
};

// Libraries and executables that are named like a Python interpreter, and the program itself if it is one.
bool is_interpreter(Module& module);

class NativeFrames {
 public:
  explicit NativeFrames(Modules& modules) : modules_(modules) {}

  // Whether `at` might misplace the address unless the modules are refreshed first.
  bool needs_fresh_modules(std::uintptr_t address) const;
  NativeFrame& at(std::uintptr_t address);

  // For a frame of the program.
  const std::optional<Site>& site_at(std::uintptr_t address);

 private:
  std::optional<Site> locate(Module& module, std::uintptr_t address);
  Owner owner_of(Module& module);

  Modules& modules_;
  SourceLines lines_;
  std::unordered_map<const Module*, Owner> owners_;
  std::unordered_map<std::uintptr_t, NativeFrame> frames_;
};

}  // namespace tcwatch::stack
