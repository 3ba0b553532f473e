#include "base/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/path.hpp"

namespace tcwatch {
namespace {

// Renaming onto a symbolic link would replace the link instead of the file that it names.
std::string link_target(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

std::string temporary_beside(const std::string& path) {
  const auto stamp = std::chrono::steady_clock::now().time_since_epoch().count();
  return formatted("{}.tcwatch-{}-{:x}.tmp", folder_prefix(path), syscall(SYS_gettid), stamp);
}

}  // namespace

std::string last_system_error() {
  return std::generic_category().message(errno);
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

std::string read_file(const std::string& path, std::size_t limit) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw Error("cannot read {}: {}", path, last_system_error());
  std::string content;
  std::string block(std::size_t{64} * 1024, '\0');
  while (const ssize_t got = read(file.get(), block.data(), block.size())) {
    if (got < 0 && errno != EINTR) throw Error("cannot read {}: {}", path, last_system_error());
    if (got > 0) content.append(block, 0, got);
    if (content.size() > limit) throw Error("{} is larger than the limit of {} bytes", path, limit);
  }
  return content;
}

void replace_file(const std::string& path, std::string_view content) {
  replace_file(path, [&](int file) { return write_all(file, content); });
}

void replace_file(const std::string& path, const std::function<bool(int)>& write) {
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (file && write(file.get())) return;
    throw Error("cannot write {}: {}", path, last_system_error());
  }
  const std::string target = link_target(path);
  const std::string temporary = temporary_beside(target);
  Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file && exists) fchmod(file.get(), existing.st_mode & 0777);
  if (file && write(file.get()) && file.close() && rename(temporary.c_str(), target.c_str()) == 0) {
    return;
  }
  const std::string reason = last_system_error();
  unlink(temporary.c_str());
  throw Error("cannot write {}: {}", path, reason);
}

}  // namespace tcwatch
