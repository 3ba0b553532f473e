#include "stack/python/python_objects.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace tcwatch::stack {
namespace {

// Offsets and flags that all the known versions share.
constexpr std::size_t kObjectType = 8, kObjectSize = 16;
constexpr std::size_t kTypeName = 24, kTypeFlags = 168, kTypeDictOffset = 288, kTypeAncestors = 344;
constexpr std::size_t kStringState = 32;
constexpr std::size_t kDictKeys = 32, kDictValues = 40;
constexpr std::ptrdiff_t kManagedDict = -24;
constexpr std::uint64_t kHasManagedDict = 1U << 4, kIsPythonClass = 1U << 9, kIsDict = 1U << 29;

constexpr std::size_t kLongestText = 4096, kLongestClassName = 128, kMostAncestors = 64, kMostItems = 65536;

struct Entries {
  std::uintptr_t first = 0;
  std::size_t count = 0;
  std::size_t words = 3;  // a hash, unless every key is a string; the key; the value
};

// They follow a header and an index.
Entries entries_of(const PythonObjects& objects, std::uintptr_t keys, bool typed) {
  const auto header = objects.at<std::array<std::size_t, 5>>(keys);
  if (typed) {
    const std::size_t index_bytes = std::size_t{1} << (header[1] >> 8 & 0x3f);
    return {keys + 32 + index_bytes, header[3], (header[1] >> 16 & 0xff) == 0 ? 3U : 2U};
  }
  const std::size_t slots = header[1];
  return {keys + 40 + slots * (slots <= 0xff ? 1 : slots <= 0xffff ? 2 : 4), header[4]};
}

void append_character(std::uint32_t character, std::string& text) {
  // Python keeps each byte of a path that is not UTF-8 as a lone surrogate.
  if (character >= 0xdc80 && character <= 0xdcff) {
    text += static_cast<char>(character & 0xff);
  } else {
    append_utf8(character, text);
  }
}

}  // namespace

PythonObjects::Address PythonObjects::type_of(Address object) const {
  return at(object + kObjectType);
}

bool PythonObjects::has_flag(Address object, std::uint64_t flag) const {
  return (at<std::uint64_t>(type_of(object) + kTypeFlags) & flag) != 0;
}

bool PythonObjects::is_named(Address type, std::string_view name) const {
  Address letter = at(type + kTypeName);
  if (checked_ == nullptr) return name == reinterpret_cast<const char*>(letter);
  for (const char expected : name) {
    if (at<char>(letter++) != expected) return false;
  }
  return at<char>(letter) == '\0';
}

bool PythonObjects::is_a(Address object, std::string_view type) const {
  return is_named(type_of(object), type);
}

bool PythonObjects::inherits_from(Address object, std::string_view python_class) const {
  const Address ancestors = has_flag(object, kIsPythonClass) ? at(type_of(object) + kTypeAncestors) : 0;
  if (ancestors == 0) return false;
  for (std::size_t i = std::min(at(ancestors + kObjectSize), kMostAncestors); i-- > 0;) {
    if (is_named(at(ancestors + layout_->tuple_items + i * sizeof(Address)), python_class)) return true;
  }
  return false;
}

bool PythonObjects::looks_alive(Address object) const {
  constexpr Address kMostReferences = Address{1} << 30;
  const Address references = at(object);
  return references > 0 && references < kMostReferences;
}

std::string PythonObjects::class_name_of(Address object) const {
  const Address start = at(type_of(object) + kTypeName);
  std::string name;
  while (name.size() < kLongestClassName) {
    const char letter = at<char>(start + name.size());
    if (letter == '\0') break;
    name += letter;
  }
  return name;
}

std::string PythonObjects::text_of(Address string) const {
  constexpr std::uint8_t kCompact = 1 << 5, kAscii = 1 << 6;
  const auto state = at<std::uint8_t>(string + kStringState);
  if ((state & kCompact) == 0) return {};
  const bool ascii = (state & kAscii) != 0;
  const std::size_t width = std::clamp(state >> 2 & 7, 1, 4);
  std::string stored(std::min(at(string + kObjectSize), kLongestText) * width, '\0');
  if (!read(string + (ascii ? layout_->ascii_text : layout_->wide_text), stored.data(), stored.size()))
    return {};
  if (ascii) return stored;

  std::string text;
  for (std::size_t i = 0; i < stored.size(); i += width) {
    std::uint32_t character = 0;
    std::memcpy(&character, &stored[i], width);
    append_character(character, text);
  }
  return text;
}

std::vector<PythonObjects::Item> PythonObjects::items_of(Address dictionary) const {
  if (dictionary == 0 || !has_flag(dictionary, kIsDict)) return {};
  const Entries entries = entries_of(*this, at(dictionary + kDictKeys), layout_->typed_keys);
  if (entries.count == 0 || entries.count > kMostItems) return {};
  std::vector<Address> words(entries.count * entries.words), own_values(entries.count);
  if (!read(entries.first, words.data(), words.size() * sizeof(Address))) return {};
  // The instances of a class share their keys, and keep their values apart.
  const Address values = at(dictionary + kDictValues);
  if (values != 0 && !read(values + layout_->dict_values, own_values.data(), entries.count * sizeof(Address)))
    return {};

  std::vector<Item> items;
  for (std::size_t i = 0; i < entries.count; ++i) {
    const Address* end = words.data() + (i + 1) * entries.words;
    const Item item{end[-2], values != 0 ? own_values[i] : end[-1]};
    if (item.key != 0 && item.value != 0) items.push_back(item);
  }
  return items;
}

std::vector<PythonObjects::Item> PythonObjects::attributes_of(Address object) const {
  const auto offset = at<std::ptrdiff_t>(type_of(object) + kTypeDictOffset);
  if (offset > 0) return items_of(at(object + offset));
  return has_flag(object, kHasManagedDict) ? items_of(at(object + kManagedDict)) : std::vector<Item>{};
}

}  // namespace tcwatch::stack
