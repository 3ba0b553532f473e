#include "cupti/handles.hpp"

namespace tcwatch::cupti {

// One whose origin was not seen stands for itself.
Handles::Handle Handles::container_of(Handle handle) const {
  const auto part = parts_.find(handle);
  return part != parts_.end() ? part->second.container : handle;
}

void Handles::add_container(Handle handle) {
  const std::lock_guard lock(mutex_);
  parts_[handle] = {handle};
  modules_.erase(handle);
}

bool Handles::add(Handle handle, Handle source, std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto origin = parts_.find(source);
  Part part{container_of(source),
            name.empty() && origin != parts_.end() ? origin->second.name : std::string(name)};
  Part& known = parts_[handle];
  const bool is_new = known.container != part.container || known.name != part.name;
  known = std::move(part);
  return is_new;
}

void Handles::bind(Handle handle, int device, std::uint32_t module) {
  const std::lock_guard lock(mutex_);
  if (const Handle container = container_of(handle)) modules_[container][device] = module;
}

std::string Handles::name_of(Handle handle) const {
  const std::lock_guard lock(mutex_);
  const auto part = parts_.find(handle);
  return part != parts_.end() ? part->second.name : "";
}

std::optional<std::uint32_t> Handles::module_of(Handle handle, int device) const {
  const std::lock_guard lock(mutex_);
  const auto found = modules_.find(container_of(handle));
  if (found != modules_.end() && found->second.contains(device)) return found->second.at(device);
  return parts_.contains(container_of(handle)) ? std::optional(kUnannounced) : std::nullopt;
}

}  // namespace tcwatch::cupti
