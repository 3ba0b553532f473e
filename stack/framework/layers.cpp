#include "stack/framework/layers.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tcwatch::stack {
namespace {

constexpr std::size_t kMostRemembered = 65536;
// A module may call one that is not its own child, as in `self.encoder.layers[0].norm(x)`.
constexpr std::size_t kDeepestSearch = 5, kWidestSearch = 1024;
constexpr std::size_t kDeepestModel = 64;

// Wrappers add a step to every name. Without it, a layer has one name however the model is run.
constexpr std::string_view kWrappedNames[] = {"_checkpoint_wrapped_module", "_forward_module",
                                              "_fsdp_wrapped_module", "_orig_mod"};
constexpr std::string_view kWrappersOfModule[] = {"DataParallel", "DeepSpeedEngine",
                                                  "DistributedDataParallel"};

std::size_t key_of(std::span<const Python::Frame> frames) {
  std::vector<std::uintptr_t> words;
  words.reserve(3 * frames.size());
  for (const auto& frame : frames)
    words.insert(words.end(), {frame.code, static_cast<std::uintptr_t>(frame.offset), frame.module});
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uintptr_t)});
}

}  // namespace

Layer Layers::of(std::span<const Python::Frame> frames, bool afresh, const void* context) {
  const std::size_t key = key_of(frames) ^ std::hash<const void*>{}(context);
  const auto known = by_stack_.find(key);
  if (known != by_stack_.end() && !afresh) return known->second;
  const Layer layer = resolve(frames);
  // One name that has changed shows that another model has taken the place of the last.
  if (by_stack_.size() >= kMostRemembered || (known != by_stack_.end() && known->second != layer))
    by_stack_.clear();
  return by_stack_[key] = layer;
}

void Layers::name_line(const std::string& file, int line, Layer layer) {
  generated_[file][line] = std::move(layer);
}

Layer Layers::resolve(std::span<const Python::Frame> frames) {
  std::vector<Address> modules;  // outermost first
  for (const Python::Frame& frame : frames) {
    if (frame.module != 0 && (modules.empty() || modules.back() != frame.module))
      modules.push_back(frame.module);
  }
  std::ranges::reverse(modules);
  const CheckedMemory memory;
  const PythonObjects objects = python_.objects_in(memory);
  objects_ = &objects;
  const Path path = path_through(modules);
  // A model that is still being built, and initialises its weights, will have more descendants.
  const auto builds = [this](const Python::Frame& frame) {
    return frame.module != 0 && python_.name_of(frame) == "__init__";
  };
  if (std::ranges::any_of(frames, builds)) descendants_.clear();
  if (parents_.size() >= kMostRemembered) parents_.clear();
  for (const Step& step : path) parents_[step.child] = step.parent;

  const std::string name = name_of(path);
  if (const Layer* within = generated_layer(frames))
    return {name.empty() ? within->name : name + '.' + within->name, within->type};
  return name.empty() ? Layer{} : Layer{name, objects_->class_name_of(path.back().child)};
}

// A module that belongs to none of the outer ones, such as one made on the spot, works for its caller. A
// caller that has no place in a model yet gives way to it instead. Its parents need not be on the stack, as
// when the backward pass runs a checkpointed block again.
Layers::Path Layers::path_through(const std::vector<Address>& modules) {
  Path path;
  Address last = 0;
  for (const Address module : modules) {
    const Path further = last != 0 ? path_between(last, module) : Path{};
    if (!further.empty()) {
      path.insert(path.end(), further.begin(), further.end());
    } else if (Path own = path_to(module, parents_); !own.empty() || path.empty()) {
      path = std::move(own);
    } else {
      continue;
    }
    last = module;
  }
  return path;
}

// A module that is no descendant, such as one kept in a plain list, would cost a whole search at each call.
// So the last search is believed, and made again ever more rarely in case the model has changed.
Layers::Path Layers::path_between(Address outer, Address inner) {
  constexpr std::uint64_t kRarer = 8;
  for (const auto& [key, child] : children_of(outer)) {
    if (child == inner) return {{outer, key, child}};
  }
  if (searched_ >= kMostRemembered) {
    descendants_.clear();
    searched_ = 0;
  }
  Descendants& known = descendants_[outer];
  const auto known_path = [&] {
    const Path found = path_to(inner, known.parents);
    return !found.empty() && found.front().parent == outer ? found : Path{};
  };
  Path path = known_path();
  if (!path.empty() || (!known.parents.contains(inner) && ++known.misses < known.misses_for_search))
    return path;
  known.parents = search(outer);
  searched_ += 1 + known.parents.size();
  path = known_path();
  known.misses = 0;
  known.misses_for_search = path.empty() ? kRarer * known.misses_for_search : 1;
  return path;
}

// Breadth first, so that a module with two parents gets its shorter name.
Layers::Parents Layers::search(Address outer) {
  Parents parents;
  std::vector<std::pair<Address, std::size_t>> queue{{outer, 0}};
  for (std::size_t i = 0; i < std::min(queue.size(), kWidestSearch) && queue[i].second < kDeepestSearch;
       ++i) {
    const auto [parent, depth] = queue[i];
    for (const auto& [key, child] : children_of(parent)) {
      if (child != outer && parents.try_emplace(child, parent).second) queue.emplace_back(child, depth + 1);
    }
  }
  return parents;
}

// Goes up from a module for as long as the links still hold.
Layers::Path Layers::path_to(Address module, const Parents& parents) {
  Path path;
  for (auto link = parents.find(module); link != parents.end() && path.size() < kDeepestModel;
       link = parents.find(link->second)) {
    const auto [child, parent] = *link;
    if (!objects_->looks_alive(parent)) break;
    const auto children = children_of(parent);
    const auto found = std::ranges::find(children, child, &PythonObjects::Item::value);
    if (found == children.end()) break;
    path.insert(path.begin(), {parent, found->key, child});
  }
  return path;
}

std::vector<PythonObjects::Item> Layers::children_of(Address module) {
  const auto attributes = objects_->attributes_of(module);
  auto found = std::ranges::find(attributes, children_key_, &PythonObjects::Item::key);
  if (found == attributes.end()) {
    found =
        std::ranges::find(attributes, "_modules", [&](auto& item) { return objects_->text_of(item.key); });
    if (found == attributes.end()) return {};
    children_key_ = found->key;
  }
  return objects_->items_of(found->value);
}

std::string Layers::name_of(const Path& path) const {
  std::vector<std::string> parts;
  for (const Step& step : path) {
    std::string part = objects_->text_of(step.key);
    const auto is_wrapper = [&](std::string_view type) { return objects_->inherits_from(step.parent, type); };
    if (std::ranges::count(kWrappedNames, part) > 0) continue;
    if (part == "module" && std::ranges::any_of(kWrappersOfModule, is_wrapper)) continue;
    parts.push_back(std::move(part));
  }
  return join(parts, ".");
}

const Layer* Layers::generated_layer(std::span<const Python::Frame> frames) const {
  if (generated_.empty()) return nullptr;
  for (const Python::Frame& frame : frames) {
    if (frame.module != 0) break;
    const auto lines = generated_.find(python_.file_of(frame));
    if (lines == generated_.end()) continue;
    const auto found = lines->second.find(python_.line_of(frame));
    return found != lines->second.end() ? &found->second : nullptr;
  }
  return nullptr;
}

}  // namespace tcwatch::stack
