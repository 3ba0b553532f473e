#include "dryrun/guard/overlay/paths.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <tuple>

#include "base/descriptor.hpp"

namespace tcwatch::guard {
namespace {

constexpr std::string_view kUnfinishedCopy = ".tcwatch-copy-";

int copy_content(int from, int to) {
  constexpr std::size_t kBlock = std::size_t{1} << 30;
  // The first shares blocks where the filesystem can; the second also works across filesystems.
  while (copy_file_range(from, nullptr, to, nullptr, kBlock, 0) > 0) continue;
  while (const ssize_t sent = sendfile(to, from, nullptr, kBlock)) {
    if (sent < 0 && errno != EINTR) return errno;
  }
  return 0;
}

int copy_regular(const std::string& from, const struct stat& status, const std::string& to,
                 bool with_content) {
  const Descriptor source(open(from.c_str(), (with_content ? O_RDONLY : O_PATH) | O_CLOEXEC));
  if (!source) return errno;
  std::string temporary = child_of(parent_of(to), kUnfinishedCopy) + "XXXXXX";
  const Descriptor copy(mkostemp(temporary.data(), O_CLOEXEC));
  if (!copy) return errno;
  int error = with_content ? copy_content(source.get(), copy.get()) : 0;
  const std::array times{status.st_atim, status.st_mtim};
  std::ignore = fchown(copy.get(), status.st_uid, status.st_gid);
  fchmod(copy.get(), status.st_mode & ACCESSPERMS);
  futimens(copy.get(), times.data());
  if (error == 0) error = error_of(link(temporary.c_str(), to.c_str()));
  unlink(temporary.c_str());
  return error;
}

}  // namespace

bool within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder == "/" || path[folder.size()] == '/');
}

std::string child_of(std::string_view folder, std::string_view name) {
  std::string path(folder);
  if (path != "/") path += '/';
  return path.append(name);
}

std::string parent_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return std::string(slash == 0 ? "/" : path.substr(0, slash));
}

std::string descriptor_link(std::string_view process, int descriptor) {
  return child_of("/proc", process) + (descriptor == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(descriptor));
}

std::vector<std::string> folders_in(std::string_view list) {
  std::vector<std::string> folders;
  for (std::size_t start = 0, end = 0; end < list.size(); start = end + 1) {
    end = list.find(':', start);
    folders.emplace_back(end == start || start == list.size() ? "." : list.substr(start, end - start));
  }
  return folders;
}

std::string link_text(const std::string& path) {
  std::array<char, PATH_MAX> text;
  const ssize_t size = readlink(path.c_str(), text.data(), text.size());
  return size < 0 ? "" : std::string(text.data(), size);
}

mode_t type_of(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 ? status.st_mode & S_IFMT : 0;
}

std::vector<Listed> list_folder(const std::string& path) {
  std::vector<Listed> all;
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) return all;
  while (const dirent* entry = readdir(folder)) {
    const std::string_view name = entry->d_name;
    if (name == "." || name == ".." || name.starts_with(kUnfinishedCopy)) continue;
    all.push_back({entry->d_name, entry->d_ino, entry->d_type});
  }
  closedir(folder);
  return all;
}

int copy_file(const std::string& from, const std::string& to, bool with_content) {
  struct stat status{};
  if (lstat(from.c_str(), &status) != 0) return errno;
  int error = EPERM;
  if (S_ISREG(status.st_mode)) error = copy_regular(from, status, to, with_content);
  if (S_ISLNK(status.st_mode)) error = error_of(symlink(link_text(from).c_str(), to.c_str()));
  if (S_ISFIFO(status.st_mode)) error = error_of(mkfifo(to.c_str(), status.st_mode & ACCESSPERMS));
  return error == EEXIST ? 0 : error;
}

std::string search_path(const char* name) {
  const char* folders = std::getenv("PATH");
  if (folders == nullptr || std::strchr(name, '/') != nullptr) return name;
  for (const std::string& folder : folders_in(folders)) {
    std::string path = child_of(folder, name);
    struct stat status{};
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  return name;
}

std::vector<std::string> interpreter_of(const std::string& program) {
  std::array<char, 256> line{}, path{}, argument{};
  const Descriptor file(access(program.c_str(), X_OK) == 0 ? open(program.c_str(), O_NONBLOCK | O_CLOEXEC)
                                                           : -1);
  if (pread(file.get(), line.data(), line.size() - 1, 0) <= 0) return {};
  line[std::strcspn(line.data(), "\n")] = '\0';
  if (std::sscanf(line.data(), "#! %255s %255[^\n]", path.data(), argument.data()) < 1) return {};
  const std::string rest = argument.data();
  return rest.empty()
             ? std::vector<std::string>{path.data()}
             : std::vector<std::string>{path.data(), rest.substr(0, rest.find_last_not_of(" \t") + 1)};
}

int error_of(long result) {
  return result < 0 ? errno : 0;
}

}  // namespace tcwatch::guard
