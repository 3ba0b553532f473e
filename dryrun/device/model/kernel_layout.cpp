#include "dryrun/device/model/kernel_layout.hpp"

#include <algorithm>

#include "sass/cubin.hpp"

namespace tcwatch::dryrun {
namespace {

// The .nv.info sections are lists of attributes. `cuobjdump -elf` prints them under these names.
constexpr std::uint8_t kFormatWithPayload = 4;
constexpr std::uint8_t kRegcount = 0x2f;

struct AttributeHeader {
  std::uint8_t format;
  std::uint8_t attribute;
  std::uint16_t size;
};

struct RegisterCount {
  std::uint32_t symbol;
  std::uint32_t registers;
};

void for_each_attribute(std::string_view section, const auto& visit) {
  for (std::size_t at = 0; at < section.size();) {
    const auto header = sass::load<AttributeHeader>(section, at, "an attribute");
    const std::size_t size = header.format == kFormatWithPayload ? header.size : 0;
    visit(header.attribute, sass::slice(section, at + sizeof header, size, "an attribute's value"));
    at += sizeof header + size;
  }
}

}  // namespace

std::map<std::string, KernelLayout> read_layouts(std::string_view cubin) {
  const sass::Cubin code(cubin);
  std::map<std::string, KernelLayout> layouts;
  for (const sass::CubinKernel& kernel : code.kernels()) layouts.emplace(kernel.name, KernelLayout{});
  KernelLayout of_device_function;
  const auto layout_of = [&](std::string_view name) -> KernelLayout& {
    const auto found = layouts.find(std::string(name));
    return found != layouts.end() ? found->second : of_device_function;
  };

  // From sm_90 on, the section also holds the shared memory that the system reserves.
  const int reserved = code.architecture().sm >= 90 ? 1024 : 0;
  const sass::Elf elf(cubin);
  const auto symbols = elf.symbol_table(SHT_SYMTAB);
  const auto names_at =
      elf.header().e_shstrndx == SHN_XINDEX ? elf.section(0).sh_link : elf.header().e_shstrndx;
  const std::string_view names = elf.contents(elf.section(names_at));
  for (std::uint32_t index = 0; index < elf.section_count(); ++index) {
    constexpr std::string_view kShared = ".nv.shared.";
    const Elf64_Shdr section = elf.section(index);
    const std::string_view name = sass::string_at(names, section.sh_name);
    if (name.starts_with(kShared)) {
      layout_of(name.substr(kShared.size())).static_shared_bytes =
          std::max(0, static_cast<int>(section.sh_size) - reserved);
    } else if (name == ".nv.info") {
      for_each_attribute(elf.contents(section), [&](std::uint8_t attribute, std::string_view payload) {
        if (attribute != kRegcount) return;
        const auto count = sass::load<RegisterCount>(payload, 0, "a register count");
        layout_of(symbols.name(symbols.symbols[count.symbol])).registers = static_cast<int>(count.registers);
      });
    }
  }
  return layouts;
}

}  // namespace tcwatch::dryrun
