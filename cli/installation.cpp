#include "cli/installation.hpp"

#include <filesystem>

#include "base/error.hpp"

namespace tcwatch::cli {

std::string library_folder() {
  namespace fs = std::filesystem;
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path as_built = programs / "../lib";
  const fs::path folder =
      fs::exists(as_built / kShimName) ? as_built : programs / TCWATCH_INSTALLED_LIBRARIES;
  installed((folder / kShimName).lexically_normal());
  return fs::canonical(folder);
}

std::string installed(std::string path) {
  if (std::filesystem::exists(path)) return path;
  throw Error("{} is missing; build or install tcwatch again, and keep its bin and lib folders together",
              path);
}

}  // namespace tcwatch::cli
