#include "report/import/inputs/listing.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "report/import/inputs/walk.hpp"

namespace tcwatch {
namespace {

bool is_another_users(const WalkedFile& file) {
  return file.in_shared_folder && file.status.st_uid != geteuid();
}

std::vector<WalkedFile> files_under(const std::string& path, bool of_all_users) {
  std::vector<WalkedFile> files;
  Walk([&](const WalkedFile& file) { files.push_back(file); },
       [](const WalkedFile& subfolder, const Error& error) {
         if (!is_another_users(subfolder)) throw error;
       })
      .add(path);
  if (!of_all_users && !std::ranges::all_of(files, is_another_users)) std::erase_if(files, is_another_users);
  return files;
}

}  // namespace

std::vector<ListedFile> list_files(const std::vector<std::string>& paths, bool of_all_users) {
  std::vector<ListedFile> files;
  std::map<std::pair<dev_t, ino_t>, std::size_t> known;
  for (std::size_t argument = 0; argument < paths.size(); ++argument) {
    for (const WalkedFile& found : files_under(paths[argument], of_all_users)) {
      const auto [index, is_new] =
          known.try_emplace({found.status.st_dev, found.status.st_ino}, files.size());
      if (is_new)
        files.push_back(
            {found.path, found.folder, static_cast<std::uint64_t>(found.status.st_size), {}, found.sidecar});
      ListedFile& file = files[index->second];
      file.arguments.push_back(argument);
      if (found.folder.empty()) file.folder.clear();
    }
  }
  return files;
}

}  // namespace tcwatch
