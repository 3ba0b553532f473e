#include "report/import/inputs/walk.hpp"

#include <dirent.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "base/files.hpp"
#include "capture/shared_folder.hpp"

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

// False for what is neither a file nor a folder: a pipe would block the reader for good.
bool look_at(WalkedFile& file) {
  const int failed = (file.in_shared_folder ? lstat : stat)(file.path.c_str(), &file.status);
  return failed == 0 && (S_ISREG(file.status.st_mode) || S_ISDIR(file.status.st_mode));
}

}  // namespace

void Walk::add(const std::string& path) {
  WalkedFile given{path};
  if ((path == "-" ? fstat(0, &given.status) : stat(path.c_str(), &given.status)) != 0)
    throw Error("cannot read {}: {}", path, last_system_error());
  enter(given);
}

void Walk::enter(const WalkedFile& entry) {
  if (!S_ISDIR(entry.status.st_mode)) return visit_(entry);
  if (!entered_.emplace(entry.status.st_dev, entry.status.st_ino).second) return;
  std::vector<std::string> names;
  try {
    names = names_in(entry.path);
  } catch (const Error& error) {
    if (entry.folder.empty()) throw;
    return refused_(entry, error);
  }
  const std::set<std::string_view> present(names.begin(), names.end());
  const std::string prefix = entry.path.ends_with('/') ? entry.path : entry.path + '/';
  const bool shared = entry.in_shared_folder || capture::is_shared(entry.status);
  for (const std::string& name : names) {
    const std::string stem = name.substr(0, name.rfind('.'));
    const bool paired = present.contains(stem + ".tcw") && present.contains(stem + ".json");
    if (paired && name.ends_with(".json")) continue;
    WalkedFile file{prefix + name, entry.path, "", shared};
    if (!look_at(file) || is_packed_copy(file.path)) continue;
    if (paired && name.ends_with(".tcw")) {
      WalkedFile sidecar{prefix + stem + ".json", "", "", shared};
      if (look_at(sidecar) && (!shared || sidecar.status.st_uid == file.status.st_uid))
        file.sidecar = sidecar.path;
    }
    enter(file);
  }
}

}  // namespace tcwatch
