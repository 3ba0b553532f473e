#include "report/read/inputs/listing.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>

#include "base/error.hpp"
#include "base/files.hpp"

namespace tcwatch {
namespace {

// Sorted so that rank2 comes before rank10.
std::vector<std::string> names_in(const std::string& folder) {
  const auto close_folder = [](DIR* open) { closedir(open); };
  const std::unique_ptr<DIR, decltype(close_folder)> entries(opendir(folder.c_str()));
  if (!entries) throw Error("cannot read the folder {}: {}", folder, last_system_error());
  std::vector<std::string> names;
  while (const dirent* entry = readdir(entries.get())) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  std::ranges::sort(names, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return names;
}

bool is_packed_copy(const std::string& path) {
  struct stat original{};
  return path.ends_with(".gz") && stat(path.substr(0, path.rfind('.')).c_str(), &original) == 0 &&
         S_ISREG(original.st_mode);
}

class Lister {
 public:
  void add_argument(const std::string& path) {
    struct stat status{};
    if ((path == "-" ? fstat(0, &status) : stat(path.c_str(), &status)) != 0) {
      throw Error("cannot read {}: {}", path, last_system_error());
    }
    add(path, status, "");
  }

  std::vector<ListedFile> files;

 private:
  void add(const std::string& path, const struct stat& status, const std::string& folder) {
    const auto [known, is_new] = index_.try_emplace({status.st_dev, status.st_ino}, files.size());
    if (S_ISDIR(status.st_mode)) {
      if (is_new) add_folder(path);
    } else if (is_new) {
      files.push_back({path, folder, static_cast<std::uint64_t>(status.st_size)});
    } else if (folder.empty()) {
      files[known->second].folder.clear();
    }
  }

  void add_folder(const std::string& folder) {
    for (const std::string& name : names_in(folder)) {
      const std::string path = formatted("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
      struct stat status{};
      // A pipe would block the reader for good.
      if (stat(path.c_str(), &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) continue;
      if (!is_packed_copy(path)) add(path, status, folder);
    }
  }

  std::map<std::pair<dev_t, ino_t>, std::size_t> index_;
};

}  // namespace

std::vector<ListedFile> list_files(const std::vector<std::string>& paths) {
  Lister lister;
  for (const std::string& path : paths) lister.add_argument(path);
  return std::move(lister.files);
}

}  // namespace tcwatch
