// The code that is loaded in this process. It is read from /proc and from the files themselves, because
// dladdr and dlsym wait for the lock that dlopen holds while it runs constructors.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.hpp"
#include "sass/elf.hpp"
#include "sass/mapped_file.hpp"

namespace tcwatch::stack {

// An executable mapping of a file.
struct Mapping {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  std::uint64_t file_offset = 0;
  std::string inode;
  std::string path;
};

// The file is opened when it is first needed. One that cannot be read has no symbols.
class Module {
 public:
  explicit Module(Mapping mapping) : mapping_(std::move(mapping)) {}

  const Mapping& mapping() const { return mapping_; }
  const std::string& path() const { return mapping_.path; }
  std::string_view name() const { return base_name(path()); }

  const sass::Elf* elf();
  std::uint64_t link_address(std::uintptr_t address);

  // Where an exported symbol lies in this process, or 0.
  std::uintptr_t exported(std::string_view symbol);

  // Whether the code at `address` is the file's, so that addresses worked out from the file may be used.
  bool matches_file_at(std::uintptr_t address);

  // The mangled name of the function around `address`, or nothing. `table` is SHT_DYNSYM or SHT_SYMTAB.
  std::string_view function_at(std::uintptr_t address, std::uint32_t table);

 private:
  struct Function {
    std::uint64_t start;
    std::uint32_t size, name;
  };
  struct Index {
    std::string_view names;
    std::vector<Function> functions;  // by address
  };
  void open();
  Index index_of(std::uint32_t table);

  Mapping mapping_;
  bool opened_ = false;
  std::optional<sass::MappedFile> file_;
  std::optional<sass::Elf> elf_;
  std::uintptr_t bias_ = 0;
  std::optional<Index> exported_, all_;
};

class Modules {
 public:
  // A module stays valid even once it is unloaded.
  void refresh();
  Module* at(std::uintptr_t address) const;
  const std::vector<Module*>& loaded() const { return loaded_; }

 private:
  std::deque<Module> storage_;
  std::vector<Module*> loaded_;  // by address
};

}  // namespace tcwatch::stack
