#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tcwatch {

struct ListedFile {
  std::string path;
  std::string folder;                  // in which it was found; empty for a file that the user named
  std::uint64_t size = 0;              // 0 for a pipe
  std::vector<std::size_t> arguments;  // the positions of the paths that lead to it
  std::string sidecar;                 // a capture's own JSON report, which lies beside it
};

// Each file once, in the order of the arguments, as a Walk finds them. Of a shared folder that holds files of
// this user, only those, unless `of_all_users`. Throws Error for a path that cannot be read.
std::vector<ListedFile> list_files(const std::vector<std::string>& paths, bool of_all_users);

}  // namespace tcwatch
