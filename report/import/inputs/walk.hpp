// The files under some paths, one at a time.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <set>
#include <string>

#include "base/error.hpp"

namespace tcwatch {

struct WalkedFile {
  std::string path;
  std::string folder;   // in which it was found; empty for a path that was given
  std::string sidecar;  // a capture's own JSON report, which lies beside it
  bool in_shared_folder = false;
  struct stat status{};
};

// Goes by name within a folder, and enters each folder once. It leaves out hidden files, a gzipped copy
// beside its original, a capture's sidecar, and the symbolic links in a shared folder, where anyone can make
// one.
class Walk {
 public:
  using Visit = std::function<void(const WalkedFile&)>;
  using Refused = std::function<void(const WalkedFile& subfolder, const Error&)>;

  Walk(Visit visit, Refused refused) : visit_(std::move(visit)), refused_(std::move(refused)) {}

  // A file, a pipe, "-" or a folder. Throws Error if it cannot be read.
  void add(const std::string& path);

 private:
  void enter(const WalkedFile& entry);

  Visit visit_;
  Refused refused_;
  std::set<std::pair<dev_t, ino_t>> entered_;
};

}  // namespace tcwatch
