#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tcwatch::cli {

// This process's value of a variable. Empty if it is not set.
std::string variable(const char* name);

// The variables that a command gets on top of this process's own.
class Environment {
 public:
  void set(const std::string& name, std::string value);
  void set_unless_taken(const std::string& name, std::string value);
  void unset(const std::string& name) { set(name, ""); }
  // Adds to the front of a list that colons separate.
  void prepend(const std::string& name, const std::string& entry);
  // Loads the libraries ahead of those that are preloaded already.
  void preload(const std::vector<std::string>& libraries);

  // Changes this process's environment, which is for a child to do before it executes the command.
  void apply() const;

 private:
  std::string current(const std::string& name) const;

  std::map<std::string, std::string> changes_;
};

}  // namespace tcwatch::cli
