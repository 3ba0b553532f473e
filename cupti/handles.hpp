// What the driver's handles stand for. A launch names no module, but its handle came from one, and CUPTI
// announces a module during the call that first needs it.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

namespace tcwatch::cupti {

inline constexpr std::uint32_t kUnannounced = UINT32_MAX;  // a module that has not loaded yet

// Thread-safe.
class Handles {
 public:
  using Handle = std::uintptr_t;

  // A module or a library. Its address may have been another's.
  void add_container(Handle handle);
  // A kernel, a function or a library's module. Without a name it has that of `source`. False if it is known.
  bool add(Handle handle, Handle source, std::string_view name = {});
  // CUPTI announced this module during a call that was given the handle, or gave it out.
  void bind(Handle handle, int device, std::uint32_t module);

  std::string name_of(Handle handle) const;
  // Empty where its module or library was not seen to be loaded.
  std::optional<std::uint32_t> module_of(Handle handle, int device) const;

 private:
  struct Part {
    Handle container;
    std::string name;
  };

  Handle container_of(Handle handle) const;

  mutable std::mutex mutex_;
  std::unordered_map<Handle, Part> parts_;
  std::unordered_map<Handle, std::map<int, std::uint32_t>> modules_;  // by container, then by device
};

}  // namespace tcwatch::cupti
