// Device functions that have sections of their own, as in separately compiled and debug builds. In other
// builds a function's code lies within each kernel that calls it.
#pragma once

#include <cstdint>
#include <vector>

#include "sass/elf.hpp"
#include "sass/opcodes.hpp"

namespace tcwatch::sass {

inline bool is_kernel(const Elf64_Sym& symbol) {
  constexpr unsigned kEntryPoint = 0x10;
  return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & kEntryPoint) != 0;
}

// printf, malloc, assert and the device runtime: undefined in any cubin, and never matrix work.
bool driver_supplies(std::string_view name);

// What some code can reach through calls, however deep.
struct Reach {
  std::uint32_t families = 0;
  bool multiply_loop = false;
  bool unseen = false;  // code that the linker has yet to supply, or that cannot be traced
  bool operator==(const Reach&) const = default;
};

// By the index of the caller's section. Throws Error.
std::vector<Reach> follow_calls(const Elf& elf, const SymbolTable& symbols,
                                const InstructionSet& instructions);

}  // namespace tcwatch::sass
