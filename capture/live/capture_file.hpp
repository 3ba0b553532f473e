// The file behind a capture that is being written.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace tcwatch::live {

// A store into a shared mapping kills the process if the filesystem cannot take it. So space is reserved
// before it is mapped, and only local filesystems are mapped: elsewhere the live file is kept in a local
// folder and copied out. No descriptor stays open, since the host may close or reuse any.
class CaptureFile {
 public:
  explicit CaptureFile(std::string path) : path_(std::move(path)) {}

  // Makes the folders and the file, which never exists without `header`. Throws Error.
  void create(std::string_view header);
  // Throws Error.
  char* extend(std::size_t offset, std::size_t size) const;

  const std::string& path() const { return path_; }
  const std::string& live_path() const { return live_path_; }
  // Whether `path()` is the mapped file: not if that is elsewhere, or if someone has removed it.
  bool in_place() const;
  // Writes `path()` whole. Throws Error.
  void copy_out(std::string_view bytes) const;
  void remove_local_copy() const;

 private:
  std::string path_, live_path_;
  ino_t inode_ = 0;
};

// Like `mkdir -p`. Throws Error.
void make_folders(const std::string& path);

}  // namespace tcwatch::live
