// The sections and symbols of a 64-bit little-endian ELF file, host code or cubin.
#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "sass/bytes.hpp"

namespace tcwatch::sass {

inline bool is_elf(std::string_view bytes) {
  return bytes.starts_with(ELFMAG);
}

// The string that starts at `offset` in a string table.
std::string_view string_at(std::string_view strings, std::uint64_t offset);

struct SymbolTable {
  Table<Elf64_Sym> symbols;
  std::string_view strings;
  Table<Elf64_Word> large_section_indices;

  std::string_view name(const Elf64_Sym& symbol) const { return string_at(strings, symbol.st_name); }
  // SHN_UNDEF for a symbol that lies in no section.
  std::uint32_t section_of(std::uint32_t index) const;
};

// A view: the bytes must outlive it. Every member throws Error on a corrupt file.
class Elf {
 public:
  explicit Elf(std::string_view bytes);

  const Elf64_Ehdr& header() const { return header_; }
  std::size_t size() const { return bytes_.size(); }
  std::uint32_t section_count() const { return static_cast<std::uint32_t>(sections_.size()); }
  Elf64_Shdr section(std::uint32_t index) const { return sections_[index]; }
  std::string_view contents(const Elf64_Shdr& section) const;
  std::optional<Elf64_Shdr> section_of_type(std::uint32_t type) const;
  bool is_named(const Elf64_Shdr& section, std::string_view name) const;
  std::optional<Elf64_Shdr> section_named(std::string_view name) const;
  // SHT_SYMTAB or SHT_DYNSYM. Empty if the file has none.
  SymbolTable symbol_table(std::uint32_t type) const;

 private:
  std::string_view bytes_;
  Elf64_Ehdr header_;
  Table<Elf64_Shdr> sections_;
  std::string_view section_names_;
};

}  // namespace tcwatch::sass
