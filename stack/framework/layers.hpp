// Names the torch.nn.Module that a thread is in, as `named_modules()` would. The modules come from the Python
// stack and their names from their parents, so no hook runs in the job and nothing is kept alive.
#pragma once

#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "stack/caller.hpp"
#include "stack/python/python.hpp"

namespace tcwatch::stack {

class Layers {
 public:
  explicit Layers(const Python& python) : python_(python) {}

  // A stack that was seen before in this context has the name that it had then, unless `afresh`.
  Layer of(std::span<const Python::Frame> frames, bool afresh, const void* context);

  void name_line(const std::string& file, int line, Layer layer);

 private:
  using Address = Python::Address;
  struct Step {
    Address parent, key, child;
  };
  using Path = std::vector<Step>;
  using Parents = std::unordered_map<Address, Address>;
  // What one search found beneath a module.
  struct Descendants {
    Parents parents;
    std::uint64_t misses = 0, misses_for_search = 1;
  };

  Layer resolve(std::span<const Python::Frame> frames);
  Path path_through(const std::vector<Address>& modules);
  Path path_between(Address outer, Address inner);
  Parents search(Address outer);
  Path path_to(Address module, const Parents& parents);
  std::vector<PythonObjects::Item> children_of(Address module);
  std::string name_of(const Path& path) const;
  const Layer* generated_layer(std::span<const Python::Frame> frames) const;

  Python python_;
  const PythonObjects* objects_ = nullptr;  // within resolve()
  Address children_key_ = 0;                // the string "_modules", which CPython interns
  // Any of these may be out of date, since modules are freed unseen.
  std::unordered_map<std::size_t, Layer> by_stack_;
  Parents parents_;
  std::unordered_map<Address, Descendants> descendants_;
  std::size_t searched_ = 0;                               // modules, since descendants_ was empty
  std::map<std::string, std::map<int, Layer>> generated_;  // by file and line
};

}  // namespace tcwatch::stack
