#include "capture/shared_folder.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/format.hpp"

namespace tcwatch::capture {

std::string own_folder(const std::string& output) {
  struct stat status{};
  if (stat(output.c_str(), &status) != 0 || !is_shared(status)) return output;
  // By the set-group-ID bit, the owner names a group that is to read everything.
  const mode_t mode = (status.st_mode & S_ISGID) != 0 ? 0750 : 0700;
  uid_t user = geteuid();
  for (int taken = 0;; ++taken) {
    std::string folder = formatted("{}/user-{}{}", output, user, taken > 0 ? formatted(".{}", taken) : "");
    const bool is_new = mkdir(folder.c_str(), mode) == 0;
    if (!is_new && errno != EEXIST) return folder;
    // Someone else may have taken the name first.
    if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) continue;
    if (status.st_uid == user || (is_new && user != geteuid())) return folder;
    if (!is_new) continue;
    // The file system has another id for this user, as NFS has for root. Start again under that one.
    rmdir(folder.c_str());
    user = status.st_uid;
    taken = -1;
  }
}

}  // namespace tcwatch::capture
