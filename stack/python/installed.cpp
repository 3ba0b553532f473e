#include "stack/python/installed.hpp"

#include <dirent.h>
#include <unistd.h>

#include <memory>

#include "base/error.hpp"
#include "base/files.hpp"

namespace tcwatch::stack {

std::string contents_of(const std::string& path) {
  constexpr std::size_t kLargest = std::size_t{8} << 20;
  // Most are missing, and an exception costs far more than asking.
  if (access(path.c_str(), R_OK) != 0) return {};
  try {
    return read_file(path, kLargest);
  } catch (const Error&) {
    return {};
  }
}

std::vector<std::string> distributions_in(const std::string& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    if (std::string_view(entry->d_name).ends_with(".dist-info")) names.emplace_back(entry->d_name);
  }
  return names;
}

}  // namespace tcwatch::stack
