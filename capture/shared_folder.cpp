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
  // Someone else may have taken the name first.
  for (int taken = 0;; ++taken) {
    std::string folder =
        formatted("{}/user-{}{}", output, geteuid(), taken > 0 ? formatted(".{}", taken) : "");
    if (mkdir(folder.c_str(), mode) == 0 || errno != EEXIST) return folder;
    if (lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid())
      return folder;
  }
}

}  // namespace tcwatch::capture
