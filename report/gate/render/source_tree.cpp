#include "report/gate/render/source_tree.hpp"

#include <sys/stat.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace tcwatch::gate {
namespace {

bool is_file(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool is_installed(std::string_view path) {
  return contains(path, "/site-packages/") || contains(path, "/dist-packages/");
}

}  // namespace

SourceTree::SourceTree(const std::string& root) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(root.c_str(), resolved.data()) == nullptr) {
    throw Error("cannot use {} as the source root: {}", root, last_system_error());
  }
  root_ = resolved.data();
  if (!root_.ends_with('/')) root_ += '/';
}

std::optional<std::string> SourceTree::find(const std::string& path) const {
  if (path.starts_with(root_) && !is_installed(path)) return path.substr(root_.size());
  // The longest suffix of the path that is a file in the checkout. An installed module must match with its
  // package's folder, since a bare `utils.py` could be any project's.
  for (std::string_view ending = path; !is_installed(path) || contains(ending, "/");) {
    const bool plain = !ending.starts_with('/') && !ending.starts_with("./") && !contains(ending, "../");
    if (plain && !is_installed(ending) && is_file(root_ + std::string(ending))) return std::string(ending);
    const auto slash = ending.find('/');
    if (slash == std::string_view::npos) break;
    ending.remove_prefix(slash + 1);
  }
  return std::nullopt;
}

std::string SourceTree::relative(const std::string& path) const {
  return find(path).value_or(path);
}

void SourceTree::shorten_paths(CheckResult& result) const {
  for (CheckedFinding& checked : result.findings) {
    for (CallSite& site : checked.sites) site.file = relative(site.file);
  }
  for (BudgetUse& budget : result.budgets) {
    for (CallSite& site : budget.sites) site.file = relative(site.file);
  }
}

std::optional<Location> SourceTree::locate(const std::vector<CallSite>& sites) const {
  std::optional<Location> elsewhere;
  for (const CallSite& site : sites) {
    if (site.file.empty() || site.line <= 0) continue;
    if (auto path = find(site.file)) return Location{std::move(*path), site.line};
    if (!elsewhere) elsewhere = Location{site.file, site.line};
  }
  return elsewhere;
}

}  // namespace tcwatch::gate
