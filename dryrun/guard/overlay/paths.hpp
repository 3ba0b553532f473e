// Small operations on real files and on the text of paths.
#pragma once

#include <dirent.h>
#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace tcwatch::guard {

// `path` is `folder` or lies under it. Both are canonical.
bool within(std::string_view path, std::string_view folder);
std::string child_of(std::string_view folder, std::string_view name);
std::string parent_of(std::string_view path);

// The kernel's link to a descriptor of `process` ("self", or an id), or for AT_FDCWD to its working folder.
std::string descriptor_link(std::string_view process, int descriptor);

// The entries of a list such as PATH. An empty one becomes ".".
std::vector<std::string> folders_in(std::string_view list);

// Empty if `path` is no symbolic link.
std::string link_text(const std::string& path);

// S_IFREG and the like, of the link itself. 0, with errno set, if there is no such file.
mode_t type_of(const std::string& path);

struct Listed {
  std::string name;
  ino_t inode;
  unsigned char type;  // DT_REG and the like
};

// Without "." and "..".
std::vector<Listed> list_folder(const std::string& path);

// Copies a file, link or pipe with its mode and times. No reader sees half of it, and a copy that is already
// there stays. Returns 0 or an errno value.
int copy_file(const std::string& from, const std::string& to, bool with_content);

// The first program of that name in PATH. The name itself if there is none, so that the call fails as usual.
std::string search_path(const char* name);
// The interpreter on an executable script's #! line, and its one argument if it has any.
std::vector<std::string> interpreter_of(const std::string& program);

// 0 for a system call's success, else errno.
int error_of(long result);

}  // namespace tcwatch::guard
