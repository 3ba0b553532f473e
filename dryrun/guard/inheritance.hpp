// Keeps a child in the dry run when its parent empties the environment, or sets an LD_PRELOAD of its own.
#pragma once

#include <list>
#include <string>
#include <string_view>
#include <vector>

namespace tcwatch::guard {

std::vector<std::string_view> split_list(std::string_view colon_separated);

// The variables that a parent asked for, with those that the dry run needs put back.
class Inheritance {
 public:
  explicit Inheritance(char* const* asked);

  char* const* variables() const { return variables_.data(); }

 private:
  std::string_view value_of(std::string_view prefix) const;
  void set(std::string_view prefix, std::string_view value);

  std::vector<char*> variables_;
  std::list<std::string> added_;
};

}  // namespace tcwatch::guard
