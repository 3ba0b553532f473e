#include "stack/native/modules.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"

namespace tcwatch::stack {
namespace {

constexpr std::size_t kLargestMap = std::size_t{256} << 20;

std::string_view take_field(std::string_view& line, char end = ' ') {
  const auto field = line.substr(0, line.find(end));
  line.remove_prefix(std::min(field.size() + 1, line.size()));
  return field;
}

std::uint64_t hexadecimal(std::string_view text) {
  std::uint64_t value = 0;
  std::from_chars(text.begin(), text.end(), value, 16);
  return value;
}

// "start-end permissions offset device inode path"
std::optional<Mapping> executable_mapping(std::string_view line) {
  const auto start = take_field(line, '-');
  const auto end = take_field(line);
  if (!take_field(line).starts_with("r-x")) return std::nullopt;
  const auto offset = take_field(line);
  take_field(line);
  const auto inode = take_field(line);
  const auto path = trim(line);
  if (!path.starts_with('/')) return std::nullopt;
  return Mapping{hexadecimal(start), hexadecimal(end), hexadecimal(offset), std::string(inode),
                 std::string(path)};
}

// What the loader added to the file's addresses.
std::uintptr_t load_bias(const sass::Elf& elf, const Mapping& mapping) {
  const auto mapped_end = mapping.file_offset + (mapping.end - mapping.start);
  for (std::uint32_t index = 0; index < elf.section_count(); ++index) {
    const auto section = elf.section(index);
    if ((section.sh_flags & SHF_EXECINSTR) != 0 && section.sh_offset < mapped_end &&
        section.sh_offset + section.sh_size > mapping.file_offset) {
      return mapping.start - mapping.file_offset + section.sh_offset - section.sh_addr;
    }
  }
  throw Error("the mapped part of the file holds no code");
}

}  // namespace

void Module::open() {
  try {
    const sass::Elf elf(file_.emplace(path()).bytes());
    bias_ = load_bias(elf, mapping_);
    elf_ = elf;
  } catch (const Error&) {
    file_.reset();
  }
}

const sass::Elf* Module::elf() {
  if (!std::exchange(opened_, true)) open();
  return elf_ ? &*elf_ : nullptr;
}

std::uint64_t Module::link_address(std::uintptr_t address) {
  return elf() != nullptr ? address - bias_ : address - mapping_.start + mapping_.file_offset;
}

std::uintptr_t Module::exported(std::string_view symbol) {
  if (elf() == nullptr) return 0;
  const auto table = elf_->symbol_table(SHT_DYNSYM);
  for (std::uint32_t index = 0; index < table.symbols.size(); ++index) {
    const auto entry = table.symbols[index];
    if (entry.st_shndx != SHN_UNDEF && table.name(entry) == symbol) return entry.st_value + bias_;
  }
  return 0;
}

bool Module::matches_file_at(std::uintptr_t address) {
  constexpr std::size_t kCompared = 64;
  if (elf() == nullptr || address < mapping_.start || address >= mapping_.end) return false;
  const std::string_view loaded(reinterpret_cast<const char*>(address),
                                std::min(kCompared, mapping_.end - address));
  const auto offset = address - mapping_.start + mapping_.file_offset;
  return offset < file_->bytes().size() && file_->bytes().substr(offset).starts_with(loaded);
}

Module::Index Module::index_of(std::uint32_t table) {
  const auto symbols = elf_->symbol_table(table);
  Index index{symbols.strings};
  for (std::uint32_t i = 0; i < symbols.symbols.size(); ++i) {
    const auto symbol = symbols.symbols[i];
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0) continue;
    index.functions.push_back({symbol.st_value, static_cast<std::uint32_t>(symbol.st_size), symbol.st_name});
  }
  index.functions.shrink_to_fit();
  std::ranges::sort(index.functions, {}, &Function::start);
  return index;
}

std::string_view Module::function_at(std::uintptr_t address, std::uint32_t table) {
  if (elf() == nullptr) return {};
  auto& index = table == SHT_DYNSYM ? exported_ : all_;
  if (!index) index = index_of(table);
  const auto wanted = link_address(address);
  const auto after = std::ranges::upper_bound(index->functions, wanted, {}, &Function::start);
  if (after == index->functions.begin()) return {};
  const auto& function = after[-1];
  return wanted - function.start < function.size ? sass::string_at(index->names, function.name)
                                                 : std::string_view();
}

void Modules::refresh() {
  // That of /proc/self is empty once the main thread has ended.
  const auto map = read_file("/proc/thread-self/maps", kLargestMap);
  std::vector<Module*> loaded;
  for (const auto line : split(map, '\n')) {
    auto mapping = executable_mapping(line);
    if (!mapping) continue;
    Module* known = at(mapping->start);
    // The path of a file that was replaced since gains " (deleted)", so the inode decides.
    const bool same = known != nullptr && known->mapping().start == mapping->start &&
                      known->mapping().end == mapping->end && known->mapping().inode == mapping->inode;
    loaded.push_back(same ? known : &storage_.emplace_back(std::move(*mapping)));
  }
  loaded_ = std::move(loaded);
}

Module* Modules::at(std::uintptr_t address) const {
  const auto found =
      std::ranges::upper_bound(loaded_, address, {}, [](Module* module) { return module->mapping().end; });
  return found != loaded_.end() && (*found)->mapping().start <= address ? *found : nullptr;
}

}  // namespace tcwatch::stack
