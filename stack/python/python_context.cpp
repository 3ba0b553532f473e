#include "stack/python/python_context.hpp"

#include <span>

#include "stack/python/python_objects.hpp"

namespace tcwatch::stack {
namespace {

// The same in CPython 3.9 to 3.15.
constexpr std::size_t kContextMapping = 24, kMappingRoot = 16, kLength = 16, kContents = 32;
constexpr std::size_t kBranchChildren = 16, kBranchWidth = 32;

// The mapping is a trie. A branch holds nodes; any other node holds pairs, with no key before a node.
std::uintptr_t find_in_trie(const PythonObjects& objects, std::uintptr_t node, std::uintptr_t key) {
  if (node == 0) return 0;
  const bool is_branch = objects.is_a(node, "hamt_array_node");
  const std::span words(
      reinterpret_cast<const std::uintptr_t*>(node + (is_branch ? kBranchChildren : kContents)),
      is_branch ? kBranchWidth : objects.at(node + kLength));
  for (std::size_t i = is_branch ? 0 : 1; i < words.size(); i += is_branch ? 1 : 2) {
    const std::uintptr_t own_key = is_branch ? 0 : words[i - 1];
    if (own_key == key) return words[i];
    if (const std::uintptr_t found = own_key == 0 ? find_in_trie(objects, words[i], key) : 0) return found;
  }
  return 0;
}

}  // namespace

std::string_view ContextVariable::value() const {
  const PythonObjects objects(kPythonLayouts[0]);  // none of what differs between versions is read
  const std::uintptr_t state = is_initialized() != 0 ? thread_state() : 0;
  const std::uintptr_t context = state != 0 ? objects.at(state + context_offset) : 0;
  if (context == 0) return {};
  const auto bytes =
      find_in_trie(objects, objects.at(objects.at(context + kContextMapping) + kMappingRoot), address);
  if (bytes == 0) return {};
  return {reinterpret_cast<const char*>(bytes + kContents), objects.at(bytes + kLength)};
}

}  // namespace tcwatch::stack
