#include "sass/cubin.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "sass/elf.hpp"

namespace tcwatch::sass {
namespace {

// CUDA 13 moved the mark of architecture-specific code from the header to a list of attributes.
bool lists_specific_target(const Elf& elf) {
  struct Attribute {
    std::uint8_t format, id;
    std::uint16_t value;  // or the size of the value that follows
  };
  constexpr std::uint32_t kCompatibilitySection = SHT_LOPROC + 0x86;
  constexpr std::uint8_t kSizedFormat = 4;
  constexpr std::uint8_t kSpecificTarget = 9;

  const auto section = elf.section_of_type(kCompatibilitySection);
  const auto list = section ? elf.contents(*section) : std::string_view();
  for (std::size_t at = 0; at + sizeof(Attribute) <= list.size();) {
    const auto attribute = load<Attribute>(list, at, "an attribute");
    if (attribute.id == kSpecificTarget) return attribute.value != 0;
    at += sizeof attribute + (attribute.format == kSizedFormat ? attribute.value : 0);
  }
  return false;
}

// Only the assembler's recorded command line tells family-specific code from plain code.
bool assembled_for_family(const Elf& elf, std::uint16_t sm) {
  const auto note = elf.section_named(".note.nv.tkinfo");
  return note && contains(elf.contents(*note), architecture_name({sm, 'f'}));
}

Architecture architecture_of(const Elf& elf) {
  const auto flags = elf.header().e_flags;
  const unsigned abi = elf.header().e_ident[EI_ABIVERSION];
  if (abi == 7) return {static_cast<std::uint16_t>(flags & 0xff), (flags & 0x800) != 0 ? 'a' : '\0'};
  if (abi != 8) throw Error("a cubin of ELF ABI version {}; versions 7 and 8 are supported", abi);
  const auto sm = static_cast<std::uint16_t>(flags >> 8 & 0xff);
  if ((flags & 0x8) != 0 || lists_specific_target(elf)) return {sm, 'a'};
  return {sm, assembled_for_family(elf, sm) ? 'f' : '\0'};
}

std::uint16_t source_sm_of(const Elf& elf) {
  if (elf.header().e_ident[EI_ABIVERSION] == 7) return elf.header().e_flags >> 16 & 0xff;
  // It follows the note's header, NVIDIA's name and a version number.
  constexpr std::size_t kAt = sizeof(Elf64_Nhdr) + sizeof "NVIDIA Corp" + sizeof(std::uint16_t);
  auto note = elf.section_named(".note.nv.cuinfo");
  if (!note) note = elf.section_named(".note.nv.cuver");
  return note ? load<std::uint16_t>(elf.contents(*note), kAt, "the cubin's version note") : 0;
}

// Overlapping sections would let a small file cost any amount of time.
void check_code_size(const Elf& elf) {
  std::uint64_t total = 0;
  for (std::uint32_t index = 0; index < elf.section_count(); ++index) {
    const auto section = elf.section(index);
    if ((section.sh_flags & SHF_EXECINSTR) != 0) total += elf.contents(section).size();
    if (total > elf.size()) throw Error("corrupt: sections of machine code overlap");
  }
}

}  // namespace

bool is_cubin(std::string_view bytes) {
  constexpr auto kAt = offsetof(Elf64_Ehdr, e_machine);
  return is_elf(bytes) && bytes.size() >= kAt + sizeof(Elf64_Half) &&
         load<Elf64_Half>(bytes, kAt, "the ELF header") == EM_CUDA;
}

Cubin::Cubin(std::string_view bytes) {
  if (!is_cubin(bytes)) throw Error("not a cubin");
  const Elf elf(bytes);
  architecture_ = architecture_of(elf);
  source_sm_ = source_sm_of(elf);
  instructions_ = InstructionSet::of(architecture_);
  check_code_size(elf);
  const auto table = elf.symbol_table(SHT_SYMTAB);
  const auto reach = instructions_ ? follow_calls(elf, table, *instructions_) : std::vector<Reach>();

  // Aliases may share a name's tail or a section, but not many times over.
  const std::uint64_t most_listed = 4 * bytes.size();
  std::uint64_t listed = 0;
  for (std::uint32_t index = 0; index < table.symbols.size(); ++index) {
    const auto symbol = table.symbols[index];
    if (!is_kernel(symbol) || symbol.st_shndx == SHN_UNDEF) continue;
    const auto place = table.section_of(index);
    const auto section = elf.section(place);
    if ((section.sh_flags & SHF_EXECINSTR) == 0)
      throw Error("corrupt: a kernel lies outside the machine code");
    kernels_.push_back({table.name(symbol), elf.contents(section), reach.empty() ? Reach{} : reach[place]});
    listed += kernels_.back().name.size() + kernels_.back().text.size();
    if (listed > most_listed) throw Error("corrupt: kernels overlap");
  }
}

const CubinKernel* Cubin::find(std::string_view name) const {
  const auto found = std::ranges::find(kernels_, name, &CubinKernel::name);
  return found == kernels_.end() ? nullptr : &*found;
}

std::optional<KernelCode> Cubin::code(const CubinKernel& kernel) const {
  if (!instructions_ || kernel.text.empty()) return std::nullopt;
  KernelCode code = instructions_->read(kernel.text);
  code.source_sm = source_sm_;
  code.families |= kernel.calls.families;
  code.multiply_loop |= kernel.calls.multiply_loop;
  if (kernel.calls.unseen && !code.tensor_core()) return std::nullopt;
  return code;
}

}  // namespace tcwatch::sass
