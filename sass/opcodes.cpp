#include "sass/opcodes.hpp"

#include <algorithm>
#include <cstring>

#include "sass/bytes.hpp"

namespace tcwatch::sass {
namespace {

constexpr std::size_t kInstructionBytes = 16;
constexpr std::uint16_t kFirstWithTensorCores = 70;

constexpr std::uint32_t bit(Family family) {
  return 1U << static_cast<unsigned>(family);
}
constexpr std::uint32_t kFamilies = (1U << kEnumCount<Family>)-1;
constexpr std::uint32_t kSharedOpcode = 1U << 28;
constexpr std::uint32_t kMultiplyAdd = 1U << 29;
constexpr std::uint32_t kSharedLoad = 1U << 30;

struct Row {
  std::uint16_t sm;
  std::uint32_t trait;
  std::array<std::uint16_t, 8> opcodes;
  // Where families share an opcode: the value of some of the instruction's bits 32 to 95.
  std::uint64_t mask = 0;
  std::uint64_t value = 0;
};

using enum Family;
constexpr Row kRows[] = {
#include "sass/opcode_table.inc"
};

// Maxwell and Pascal encode differently, and have no matrix instruction to find.
bool predates_tensor_cores(Architecture architecture) {
  return architecture.sm >= 50 && architecture.sm <= 62;
}

std::uint16_t opcode_at(std::string_view code, std::size_t instruction) {
  std::uint16_t low = 0;
  std::memcpy(&low, code.data() + instruction * kInstructionBytes, sizeof low);
  return low & 0xfff;
}

// Modifiers that no row describes still make a matrix instruction, and count as the opcode's first family.
std::uint32_t family_by_modifiers(std::uint16_t sm, std::string_view code, std::size_t instruction) {
  const auto modifiers = load<std::uint64_t>(code, instruction * kInstructionBytes + 4, "an instruction");
  std::uint32_t family = 0;
  for (const Row& row : kRows) {
    if (row.sm != sm || std::ranges::count(row.opcodes, opcode_at(code, instruction)) == 0) continue;
    if (family == 0 || (modifiers & row.mask) == row.value) family = row.trait;
  }
  return family;
}

}  // namespace

std::optional<InstructionSet> InstructionSet::of(Architecture architecture) {
  InstructionSet set(architecture);
  bool known = predates_tensor_cores(architecture);
  for (const Row& row : kRows) {
    if (row.sm != architecture.sm) continue;
    known = true;
    for (const auto opcode : row.opcodes) {
      if (opcode != 0) set.traits_[opcode] = row.mask != 0 ? kSharedOpcode : row.trait;
    }
  }
  return known ? std::optional(set) : std::nullopt;
}

std::uint32_t InstructionSet::traits_at(std::string_view code, std::size_t instruction) const {
  return traits_[opcode_at(code, instruction)];
}

// The inner loop of a tiled GEMM is little else than multiply-adds and loads from shared memory. Polynomials
// load nothing, and reductions and normalisations mix in other work.
bool InstructionSet::has_multiply_loop(std::string_view code) const {
  constexpr std::size_t kWindow = 64;
  constexpr int kLeastMultiplies = 24;
  constexpr int kLeastLoads = 2;
  constexpr int kLeastOfBoth = 52;
  int multiplies = 0;
  int loads = 0;
  for (std::size_t i = 0; i < code.size() / kInstructionBytes; ++i) {
    const auto entering = traits_at(code, i);
    const auto leaving = i >= kWindow ? traits_at(code, i - kWindow) : 0;
    multiplies += static_cast<int>(entering == kMultiplyAdd) - static_cast<int>(leaving == kMultiplyAdd);
    loads += static_cast<int>(entering == kSharedLoad) - static_cast<int>(leaving == kSharedLoad);
    if (multiplies >= kLeastMultiplies && loads >= kLeastLoads && multiplies + loads >= kLeastOfBoth)
      return true;
  }
  return false;
}

KernelCode InstructionSet::read(std::string_view code) const {
  if (architecture_.sm < kFirstWithTensorCores) {
    // Three instructions and a scheduling word in every 32 bytes.
    return {.architecture = architecture_, .instructions = static_cast<std::uint32_t>(code.size() / 32 * 3)};
  }
  if (code.size() % kInstructionBytes != 0) throw Error("corrupt: machine code ends within an instruction");
  const std::size_t count = code.size() / kInstructionBytes;
  std::uint32_t seen = 0;
  for (std::size_t i = 0; i < count; ++i) seen |= traits_at(code, i);
  for (std::size_t i = 0; (seen & kSharedOpcode) != 0 && i < count; ++i) {
    if (traits_at(code, i) == kSharedOpcode) seen |= family_by_modifiers(architecture_.sm, code, i);
  }
  return {
      .architecture = architecture_,
      .families = seen & kFamilies,
      .instructions = static_cast<std::uint32_t>(count),
      .multiply_loop = (seen & kMultiplyAdd) != 0 && (seen & kSharedLoad) != 0 && has_multiply_loop(code)};
}

}  // namespace tcwatch::sass
