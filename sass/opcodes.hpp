// Reads machine code by its opcodes alone. From sm_70 on an instruction is 16 bytes, and its low 12 bits
// are the opcode.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "sass/kernel_code.hpp"

namespace tcwatch::sass {

class InstructionSet {
 public:
  // Empty for an architecture that the table lacks.
  static std::optional<InstructionSet> of(Architecture architecture);

  // What this one piece of code holds, whatever it calls. Throws Error unless it is whole instructions.
  KernelCode read(std::string_view code) const;

 private:
  explicit InstructionSet(Architecture architecture) : architecture_(architecture) {}
  std::uint32_t traits_at(std::string_view code, std::size_t instruction) const;
  bool has_multiply_loop(std::string_view code) const;

  Architecture architecture_;
  std::array<std::uint32_t, 4096> traits_{};  // by opcode: a Family's bit, or one for a scalar instruction
};

}  // namespace tcwatch::sass
