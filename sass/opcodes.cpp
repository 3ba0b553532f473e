#include "sass/opcodes.hpp"

#include <cstring>

#include "base/error.hpp"

namespace tcwatch::sass {
namespace {

constexpr std::size_t kInstructionBytes = 16;
constexpr std::uint16_t kFirstWithTensorCores = 70;

constexpr std::uint32_t bit(Family family) {
  return 1U << static_cast<unsigned>(family);
}
constexpr std::uint32_t kFamilies = (1U << kEnumCount<Family>)-1;
constexpr std::uint32_t kMultiplyAdd = 1U << 29;
constexpr std::uint32_t kSharedLoad = 1U << 30;

struct Row {
  std::uint16_t sm;
  std::uint32_t trait;
  std::array<std::uint16_t, 12> opcodes;
};

using enum Family;
constexpr Row kRows[] = {
#include "sass/opcode_table.inc"
};

// Maxwell and Pascal encode differently, and have no matrix instruction to find.
bool predates_tensor_cores(Architecture architecture) {
  return architecture.sm >= 50 && architecture.sm <= 62;
}

}  // namespace

std::optional<InstructionSet> InstructionSet::of(Architecture architecture) {
  InstructionSet set(architecture);
  bool known = predates_tensor_cores(architecture);
  for (const Row& row : kRows) {
    if (row.sm != architecture.sm) continue;
    known = true;
    for (const auto opcode : row.opcodes) {
      if (opcode != 0) set.traits_[opcode] = row.trait;
    }
  }
  return known ? std::optional(set) : std::nullopt;
}

std::uint32_t InstructionSet::traits_at(std::string_view code, std::size_t instruction) const {
  std::uint16_t low = 0;
  std::memcpy(&low, code.data() + instruction * kInstructionBytes, sizeof low);
  return traits_[low % traits_.size()];
}

bool InstructionSet::has_multiply_loop(std::string_view code) const {
  constexpr std::size_t kWindow = 128;
  std::size_t multiplies = 0;
  std::size_t loads = 0;
  for (std::size_t i = 0; i < code.size() / kInstructionBytes; ++i) {
    const auto entering = traits_at(code, i);
    const auto leaving = i >= kWindow ? traits_at(code, i - kWindow) : 0;
    multiplies += (entering == kMultiplyAdd) - (leaving == kMultiplyAdd);
    loads += (entering == kSharedLoad) - (leaving == kSharedLoad);
    if (multiplies >= 80 && loads >= 4) return true;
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
  return {
      .architecture = architecture_,
      .families = seen & kFamilies,
      .instructions = static_cast<std::uint32_t>(count),
      .multiply_loop = (seen & kMultiplyAdd) != 0 && (seen & kSharedLoad) != 0 && has_multiply_loop(code)};
}

}  // namespace tcwatch::sass
