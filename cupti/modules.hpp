// The machine code of loaded modules. A launch is joined to it by name, and by module where that is known.
#pragma once

#include <mutex>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "capture/live/recorder.hpp"

namespace tcwatch::cupti {

// Thread-safe. Only the kernels that are launched reach the capture.
class Modules {
 public:
  // Keeps no copy: one pass over the opcodes is quicker than copying, and leaves a few bytes per kernel.
  void load(int device, std::uint32_t module, std::string_view cubin);
  void unload(int device, std::uint32_t module);
  // Stores the code under this name, and returns its record of the given kind, or 0.
  live::Id launched(live::Writer& writer, int device, std::string_view name, unsigned kind);
  // CodeRecord::kind() of the kernel in that module, else of all that have its name now. 0 if they differ.
  unsigned kind_of(int device, std::string_view name, std::optional<std::uint32_t> module);

 private:
  struct Definition {
    std::uint32_t module;
    capture::CodeRecord code;
  };
  struct Symbol {
    std::vector<Definition> definitions;
    std::vector<live::Stored<capture::CodeRecord>> written;
    live::Id name = 0;  // set once it has been launched
  };

  void write(Symbol& symbol);

  std::mutex mutex_;
  live::Writer* writer_ = nullptr;
  std::unordered_map<live::Digest, Symbol> symbols_;
  std::unordered_map<live::Digest, std::vector<live::Digest>> contents_;  // of each module
};

}  // namespace tcwatch::cupti
