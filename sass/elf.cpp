#include "sass/elf.hpp"

namespace tcwatch::sass {
namespace {

constexpr std::uint64_t kMostSections = std::uint64_t{1} << 24;

Elf64_Ehdr checked_header(std::string_view bytes) {
  if (!is_elf(bytes)) throw Error("not an ELF file");
  const auto header = load<Elf64_Ehdr>(bytes, 0, "the ELF header");
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw Error("only 64-bit little-endian ELF files are supported");
  }
  return header;
}

}  // namespace

std::string_view string_at(std::string_view strings, std::uint64_t offset) {
  const auto end = strings.find('\0', offset);
  if (end == std::string_view::npos) throw Error("corrupt: a name runs past the end of its string table");
  return strings.substr(offset, end - offset);
}

std::uint32_t SymbolTable::section_of(std::uint32_t index) const {
  const auto section = symbols[index].st_shndx;
  if (section == SHN_XINDEX) return large_section_indices[index];
  return section < SHN_LORESERVE ? section : SHN_UNDEF;
}

Elf::Elf(std::string_view bytes) : bytes_(bytes), header_(checked_header(bytes)) {
  if (header_.e_shoff == 0) throw Error("the ELF file has no section table");
  if (header_.e_shentsize != sizeof(Elf64_Shdr))
    throw Error("corrupt: ELF section headers of the wrong size");
  // Numbers too large for the file's header are kept in the first section's.
  const auto first = load<Elf64_Shdr>(bytes, header_.e_shoff, "the ELF section table");
  const std::uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : first.sh_size;
  if (count > kMostSections) throw Error("corrupt: {} ELF sections; the limit is {}", count, kMostSections);
  sections_ = {slice(bytes, header_.e_shoff, count * sizeof(Elf64_Shdr), "the ELF section table"),
               "an ELF section header"};
  section_names_ = contents(section(header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link));
}

std::string_view Elf::contents(const Elf64_Shdr& section) const {
  if (section.sh_type == SHT_NOBITS) return {};
  return slice(bytes_, section.sh_offset, section.sh_size, "an ELF section");
}

std::optional<Elf64_Shdr> Elf::section_of_type(std::uint32_t type) const {
  for (std::uint32_t index = 0; index < section_count(); ++index) {
    if (const auto found = section(index); found.sh_type == type) return found;
  }
  return std::nullopt;
}

bool Elf::is_named(const Elf64_Shdr& section, std::string_view name) const {
  if (section.sh_name >= section_names_.size()) throw Error("corrupt: an ELF section has no name");
  const auto text = section_names_.substr(section.sh_name, name.size() + 1);
  return text.size() > name.size() && text.starts_with(name) && text.back() == '\0';
}

std::optional<Elf64_Shdr> Elf::section_named(std::string_view name) const {
  for (std::uint32_t index = 0; index < section_count(); ++index) {
    if (const auto found = section(index); is_named(found, name)) return found;
  }
  return std::nullopt;
}

SymbolTable Elf::symbol_table(std::uint32_t type) const {
  const auto table = section_of_type(type);
  if (!table) return {};
  const auto indices = section_of_type(SHT_SYMTAB_SHNDX);
  return {{contents(*table), "an ELF symbol"},
          contents(section(table->sh_link)),
          {indices ? contents(*indices) : std::string_view(), "a symbol's section index"}};
}

}  // namespace tcwatch::sass
