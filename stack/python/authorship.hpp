// Whose code a Python file is.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tcwatch::stack {

// The most useful call site first. `library` is any installed package that is not a framework.
enum class Author { user, library, unnamed, framework, machinery };

struct Origin {
  Author author;
  std::string package;  // to two levels: "transformers.trainer". Empty for PyTorch, and outside site-packages
  bool by_inductor;
};

class Authorship {
 public:
  // For a framework that runs from its source tree. The folder ends with a slash.
  void add_framework_folder(std::string folder);

  const Origin& origin_of(const std::string& file);

 private:
  Author of(std::string_view file);
  Author of_installed(std::string_view site, std::string_view path);

  std::unordered_map<std::string, Origin> origins_;
  std::vector<std::string> framework_folders_;
  // For each site-packages folder, the top-level names that were installed from a local source tree.
  std::map<std::string, std::vector<std::string>, std::less<>> local_packages_;
};

}  // namespace tcwatch::stack
