// Reads CPython's objects without the GIL.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "stack/python/checked_memory.hpp"
#include "stack/python/python_layout.hpp"

namespace tcwatch::stack {

class PythonObjects {
 public:
  using Address = std::uintptr_t;

  // Without `checked`, it suits only what this thread's frames keep alive and nothing changes.
  explicit PythonObjects(const PythonLayout& layout, const CheckedMemory* checked = nullptr)
      : layout_(&layout), checked_(checked) {}

  // 0 if it cannot be read.
  template <class Value = Address>
  Value at(Address address) const {
    Value value{};
    return read(address, &value, sizeof value) ? value : Value{};
  }

  Address type_of(Address object) const;
  // By name, since a program that embeds Python may hold its own copy of a type object.
  bool is_a(Address object, std::string_view type) const;
  bool inherits_from(Address object, std::string_view python_class) const;
  bool looks_alive(Address object) const;
  std::string class_name_of(Address object) const;
  std::string text_of(Address string) const;

  struct Item {
    Address key, value;
  };
  std::vector<Item> items_of(Address dictionary) const;
  // Of an instance of a Python class whose __dict__ has been used.
  std::vector<Item> attributes_of(Address object) const;

 private:
  bool read(Address address, void* into, std::size_t size) const {
    if (checked_ != nullptr) return checked_->read(address, into, size);
    std::memcpy(into, reinterpret_cast<const void*>(address), size);
    return true;
  }
  bool is_named(Address type, std::string_view name) const;
  bool has_flag(Address object, std::uint64_t flag) const;

  const PythonLayout* layout_;
  const CheckedMemory* checked_;
};

}  // namespace tcwatch::stack
