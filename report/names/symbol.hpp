// The identifiers in a kernel's name, by the part that they play.
#pragma once

#include <string_view>
#include <vector>

namespace tcwatch::names {

// The views point into the name. Parameter types are left out: they say nothing that the rest does not.
struct Symbol {
  std::vector<std::string_view> path;       // namespaces, then the function
  std::vector<std::string_view> arguments;  // all that its template arguments hold, in order
  std::vector<std::string_view> subject;    // the path of its first template argument
};

// Reads mangled names itself, since the C++ runtime refuses those that are long or cut short.
Symbol read_symbol(std::string_view name);

// From a name that is not mangled: the function with its namespaces, and its template arguments without the
// outer brackets.
struct Declarator {
  std::string_view function;
  std::string_view arguments;
};
Declarator declarator_of(std::string_view name);

inline bool is_mangled(std::string_view name) {
  return name.starts_with("_Z");
}

}  // namespace tcwatch::names
