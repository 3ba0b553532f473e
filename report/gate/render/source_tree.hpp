#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/gate/check.hpp"

namespace tcwatch::gate {

struct Location {
  std::string path;  // relative to the checkout, unless it is not there
  int line = 0;
};

// The checkout in which CI shows findings. The job may have run in a container, under another prefix.
class SourceTree {
 public:
  explicit SourceTree(const std::string& root);

  std::string relative(const std::string& path) const;

  // Gives the result's sites the paths that they have in the checkout.
  void shorten_paths(CheckResult& result) const;

  // The first site with a line in the checkout, else the first with a line at all.
  std::optional<Location> locate(const std::vector<CallSite>& sites) const;

 private:
  std::optional<std::string> find(const std::string& path) const;

  std::string root_;  // absolute, and ends in a slash
};

}  // namespace tcwatch::gate
