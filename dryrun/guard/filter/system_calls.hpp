// The system calls by which a program that bypasses the C library can change a file.
#pragma once

#include <sys/syscall.h>

#include <array>
#include <cstdint>

namespace tcwatch::guard {

// The first three are diverted, and the others only refused.
enum class Action { remove, rename, link, open, truncate, change_folder };
inline constexpr int kNone = -1;

// Which arguments hold the folder and the path of each file, and the flags.
struct FileCall {
  std::uint32_t number;
  Action action;
  int from_at, from, to_at = from_at, to = from, flags = kNone;

  bool is_diverted() const { return action <= Action::link; }
};

inline constexpr std::array kFileCalls{
    FileCall{SYS_unlinkat, Action::remove, 0, 1, 0, 1, 2},
    FileCall{SYS_renameat, Action::rename, 0, 1, 2, 3},
    FileCall{SYS_renameat2, Action::rename, 0, 1, 2, 3, 4},
    FileCall{SYS_linkat, Action::link, 0, 1, 2, 3, 4},
    FileCall{SYS_openat, Action::open, 0, 1, 0, 1, 2},
    FileCall{SYS_truncate, Action::truncate, kNone, 0},
    FileCall{SYS_mkdirat, Action::change_folder, 0, 1},
    FileCall{SYS_mknodat, Action::change_folder, 0, 1},
    FileCall{SYS_symlinkat, Action::change_folder, 1, 2},
#ifdef __x86_64__
    FileCall{SYS_unlink, Action::remove, kNone, 0},
    FileCall{SYS_rename, Action::rename, kNone, 0, kNone, 1},
    FileCall{SYS_link, Action::link, kNone, 0, kNone, 1},
    FileCall{SYS_open, Action::open, kNone, 0, kNone, 0, 1},
    FileCall{SYS_creat, Action::truncate, kNone, 0},
    FileCall{SYS_mkdir, Action::change_folder, kNone, 0},
    FileCall{SYS_rmdir, Action::change_folder, kNone, 0},
    FileCall{SYS_mknod, Action::change_folder, kNone, 0},
    FileCall{SYS_symlink, Action::change_folder, kNone, 1},
#endif
};

}  // namespace tcwatch::guard
