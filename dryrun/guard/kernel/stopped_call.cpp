#include "dryrun/guard/kernel/stopped_call.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <filesystem>

#include "dryrun/guard/filter/system_calls.hpp"
#include "dryrun/guard/overlay/network.hpp"

namespace tcwatch::guard {
namespace {

namespace fs = std::filesystem;

// Where a file really is or would be made. Empty if that cannot be told.
std::string real_place(fs::path path, Links links) {
  constexpr int kMostHops = 40;
  while (!path.has_filename() && path.has_relative_path()) path = path.parent_path();
  for (int hops = 0; hops < kMostHops; ++hops) {
    std::error_code missing;
    const fs::path folder = fs::canonical(path.parent_path(), missing);
    path = (folder / path.filename()).lexically_normal();
    if (missing) return "";
    if (links == Links::keep || type_of(path) != S_IFLNK) return path;
    // A descriptor's link has the permissions that it was opened with.
    struct stat link{};
    if (within(path.native(), "/proc") && lstat(path.c_str(), &link) == 0 && (link.st_mode & S_IWUSR) != 0)
      return path;
    path = folder / link_text(path);
  }
  return "";
}

}  // namespace

StoppedCall::StoppedCall(std::uint32_t pid, const seccomp_data& call)
    : pid_(std::to_string(pid)),
      call_(call),
      memory_(open(("/proc/" + pid_ + "/mem").c_str(), O_RDONLY | O_CLOEXEC)) {}

int StoppedCall::integer(int argument) const {
  return argument == kNone ? 0 : static_cast<int>(call_.args[argument]);
}

std::string StoppedCall::bytes_at(std::uint64_t address, std::size_t size) const {
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(pread(memory_.get(), bytes.data(), size, static_cast<off_t>(address)), 0));
  return bytes;
}

std::string StoppedCall::text(int argument) const {
  const std::string bytes = bytes_at(call_.args[argument], PATH_MAX);
  return bytes.substr(0, bytes.find('\0'));
}

// The guard's own calls name the scratch folder, the C library's semaphores are in /dev/shm, and /proc/self
// means another process here.
std::string StoppedCall::path_to_divert(int at, int path, const Overlay& overlay) const {
  const std::string given = text(path);
  const bool means_the_caller = within(given, "/proc") || within(given, "/dev/fd");
  if (given.empty() || within(given, overlay.scratch()) || given.starts_with("/dev/shm/sem.") ||
      means_the_caller)
    return "";
  return overlay.absolute(pid_, at == kNone ? AT_FDCWD : integer(at), given);
}

std::string StoppedCall::path_from_here(int at, int path) const {
  using Alias = std::pair<std::string_view, std::string_view>;
  constexpr std::array kOfTheCaller = std::to_array<Alias>({{"/proc/self", ""},
                                                            {"/proc/thread-self", ""},
                                                            {"/dev/fd", "/fd"},
                                                            {"/dev/stdin", "/fd/0"},
                                                            {"/dev/stdout", "/fd/1"},
                                                            {"/dev/stderr", "/fd/2"}});
  std::string given = text(path);
  for (const auto& [alias, within_process] : kOfTheCaller) {
    if (within(given, alias)) return given.replace(0, alias.size(), ("/proc/" + pid_).append(within_process));
  }
  if (given.empty() || given.starts_with('/')) return given;
  return child_of(descriptor_link(pid_, at == kNone ? AT_FDCWD : integer(at)), given);
}

bool StoppedCall::has_no_contents(int at, int path, Links links) const {
  std::error_code missing;
  const std::string named = path_from_here(at, path);
  const auto status =
      links == Links::follow ? fs::status(named, missing) : fs::symlink_status(named, missing);
  return fs::exists(status) && !fs::is_regular_file(status);
}

bool StoppedCall::may_change(int at, int path, Links links, const Overlay& overlay) const {
  const std::string named = path_from_here(at, path);
  std::error_code missing;
  const std::string place = real_place(named, links);
  // In a missing folder the call fails by itself.
  if (place.empty()) return !named.empty() && !fs::exists(fs::path(named).parent_path(), missing);
  return within(place, "/dev/shm") || overlay.is_allowed(place);
}

int StoppedCall::error_of_sending(const Overlay& overlay) const {
  const auto error_for = [&](std::uint64_t address, std::size_t size) {
    const std::string bytes = bytes_at(address, std::min(size, sizeof(sockaddr_in6)));
    return Network(overlay.scratch()).error_of_reaching(bytes.data(), bytes.size());
  };
  if (!memory_) return EACCES;
  if (number() == SYS_connect) return error_for(call_.args[1], integer(2));
  if (number() == SYS_sendto) return error_for(call_.args[4], integer(5));
  for (int i = 0; i < (number() == SYS_sendmmsg ? std::min(integer(2), IOV_MAX) : 1); ++i) {
    msghdr message{};
    bytes_at(call_.args[1] + i * sizeof(mmsghdr), sizeof message)
        .copy(reinterpret_cast<char*>(&message), sizeof message);
    if (const int error = error_for(reinterpret_cast<std::uintptr_t>(message.msg_name), message.msg_namelen))
      return error;
  }
  return 0;
}

}  // namespace tcwatch::guard
