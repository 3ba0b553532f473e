#include "capture/live/live_file.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <filesystem>

#include "base/descriptor.hpp"
#include "capture/host/isolation.hpp"
#include "capture/host/settings.hpp"

namespace tcwatch::live {
namespace {

// As statfs names them.
constexpr std::uint32_t kBtrfs = 0x9123683e;
constexpr std::array<std::uint32_t, 17> kUnsafeToMap{
    0x6969,      // NFS
    0x517b,      // SMB
    0xff534d42,  // CIFS
    0xfe534d42,  // SMB2
    0x0bd00bd0,  // Lustre
    0x47504653,  // GPFS
    0x19830326,  // BeeGFS
    0x00c36400,  // Ceph
    0x18031977,  // WekaFS
    0xaad7aaea,  // PanFS
    0x20030528,  // OrangeFS
    0x5346414f,  // AFS
    0x01161970,  // GFS2
    0x7461636f,  // OCFS2
    0x01021997,  // 9P
    0x65735546,  // FUSE: object stores, sshfs, virtiofs
    0x2fc12fc1,  // ZFS, which cannot reserve space
};

std::uint32_t filesystem_of(const std::string& folder) {
  struct statfs status{};
  return statfs(folder.c_str(), &status) == 0 ? static_cast<std::uint32_t>(status.f_type) : 0;
}

bool can_create_files_in(const std::string& folder) {
  return access(folder.c_str(), W_OK | X_OK) == 0;
}

// Copy-on-write would need fresh space for every change, reserved or not.
void forbid_copy_on_write(const Descriptor& file) {
  int flags = FS_NOCOW_FL;
  ioctl(file.get(), FS_IOC_SETFLAGS, &flags);
}

}  // namespace

std::string local_folder(const std::string& output) {
  // A process that has become another user cannot enter the run's folder, so the run looks beside it too.
  const std::filesystem::path given = host::variable(kLiveFolderVariable);
  for (const std::string& folder : {given.string(), given.parent_path().string()}) {
    if (can_create_files_in(folder)) return folder;
  }
  for (const std::string_view candidate : {host::variable("TMPDIR"), {"/tmp"}, {"/dev/shm"}}) {
    std::string folder = host::absolute(std::string(candidate));
    if (candidate.empty() || (folder + '/').starts_with(output + '/')) continue;
    if (can_create_files_in(folder) && std::ranges::count(kUnsafeToMap, filesystem_of(folder)) == 0)
      return folder;
  }
  return "";
}

void* LiveFile::extend(std::size_t size) {
  if (failed_) return nullptr;
  const host::HarmlessIo harmless;
  const bool is_new = size_ == 0;
  const Descriptor file(
      open(path_.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | (is_new ? O_CREAT | O_EXCL : 0), 0600));
  if (file && is_new && filesystem_of(path_) == kBtrfs) forbid_copy_on_write(file);
  struct stat status{};
  const bool reserved = file && fstat(file.get(), &status) == 0 && (is_new || status.st_ino == inode_) &&
                        posix_fallocate(file.get(), size_, static_cast<off_t>(size)) == 0;
  void* mapping =
      reserved ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), size_) : MAP_FAILED;
  failed_ = mapping == MAP_FAILED;
  inode_ = status.st_ino;
  size_ += static_cast<off_t>(size);
  return failed_ ? nullptr : mapping;
}

}  // namespace tcwatch::live
