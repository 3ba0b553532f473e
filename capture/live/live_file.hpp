// The file that a process maps and counts in, so that its counts survive any kill.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace tcwatch::live {

// Where the shim is to keep its live files. `tcwatch run` sets it.
inline constexpr const char* kLiveFolderVariable = "TCWATCH_LIVE_FOLDER";
// Put before the capture's name. It hides the file, so that a report on a folder that holds both counts one.
inline constexpr std::string_view kLivePrefix = ".tcwatch-";

// A store to a shared mapping raises SIGBUS if the file was truncated, the disk is full or its server is
// gone. So the folder is local, and is not within `output`, which users rotate and clean. Empty if there is
// none.
std::string local_folder(const std::string& output);

// Space is reserved before it is mapped. No descriptor stays open, since the job may close or reuse any.
class LiveFile {
 public:
  explicit LiveFile(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  // Adds `size` bytes, and makes the file on the first call. Null from the first failure on.
  void* extend(std::size_t size);

 private:
  std::string path_;
  ino_t inode_ = 0;
  off_t size_ = 0;
  bool failed_ = false;
};

}  // namespace tcwatch::live
