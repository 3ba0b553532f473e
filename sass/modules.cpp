#include "sass/modules.hpp"

#include <ar.h>

#include "base/text.hpp"
#include "sass/cubin.hpp"
#include "sass/elf.hpp"
#include "sass/fatbin.hpp"
#include "sass/ptx.hpp"

namespace tcwatch::sass {
namespace {

using Modules = std::vector<std::string_view>;

// The linker lays fatbins end to end, with zeros between them for alignment.
void add_fatbins(std::string_view bytes, Modules& modules) {
  for (auto start = bytes.find_first_not_of('\0'); start != std::string_view::npos;
       start = bytes.find_first_not_of('\0')) {
    bytes.remove_prefix(start);
    modules.push_back(take_fatbin(bytes));
  }
}

void add_elf(std::string_view bytes, Modules& modules) {
  if (is_cubin(bytes)) {
    modules.push_back(bytes);
    return;
  }
  const Elf elf(bytes);
  // Once device code is linked, its relocatable parts stay in the file but are never loaded.
  auto section = elf.section_named(".nv_fatbin");
  if (!section) section = elf.section_named("__nv_relfatbin");
  if (section) add_fatbins(elf.contents(*section), modules);
}

void add_archive(std::string_view bytes, Modules& modules) {
  for (std::uint64_t at = SARMAG; at < bytes.size();) {
    const auto header = load<ar_hdr>(bytes, at, "the header of an archive member");
    const auto size = parse_integer(trim({header.ar_size, sizeof header.ar_size}));
    if (!size || *size < 0) throw Error("corrupt: an archive member has no size");
    const auto member = slice(bytes, at + sizeof header, *size, "an archive member");
    if (is_elf(member)) add_elf(member, modules);
    at += sizeof header + member.size() + member.size() % 2;
  }
}

}  // namespace

bool may_hold_modules(std::string_view file) {
  return is_elf(file) || is_fatbin(file) || file.starts_with(ARMAG) || ptx_target(file).has_value();
}

std::vector<std::string_view> find_modules(std::string_view file) {
  Modules modules;
  if (is_elf(file)) {
    add_elf(file, modules);
  } else if (is_fatbin(file)) {
    add_fatbins(file, modules);
  } else if (file.starts_with(ARMAG)) {
    add_archive(file, modules);
  } else if (ptx_target(file)) {
    modules.push_back(file);
  } else if (file.starts_with("PK\3\4")) {
    throw Error(
        "a wheel or zip file: unpack it with `python -m zipfile -e FILE FOLDER`, and scan the folder");
  } else {
    throw Error("{}: expected a shared or static library, an executable, an object, a fatbin, a cubin or PTX",
                file.empty() ? "the file is empty" : "unknown kind of file");
  }
  return modules;
}

}  // namespace tcwatch::sass
