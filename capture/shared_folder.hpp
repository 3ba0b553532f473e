// In an output folder that several users write to, each has a subfolder that the others cannot enter.
#pragma once

#include <sys/stat.h>

#include <string>

namespace tcwatch::capture {

// Without the sticky bit anyone who can write could move the subfolder away, so it would protect nothing.
inline bool is_shared(const struct stat& folder) {
  return S_ISDIR(folder.st_mode) && (folder.st_mode & S_ISVTX) != 0 &&
         (folder.st_mode & (S_IWGRP | S_IWOTH)) != 0;
}

// Where this user's files go: `output` itself, unless it is shared. The subfolder is made if need be.
std::string own_folder(const std::string& output);

}  // namespace tcwatch::capture
