#include "dryrun/guard/kernel/landlock.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "dryrun/guard/overlay/paths.hpp"

namespace tcwatch::guard {
namespace {

// These definitions are copied here, since a portable build's headers are older than Landlock.
constexpr long kCreateRuleset = 444, kAddRule = 445, kRestrictSelf = 446;
constexpr unsigned kAskForVersion = 1, kRuleForPath = 1;
constexpr std::uint64_t kWriteFile = 1 << 1;
constexpr std::uint64_t kRemoveAndMake = 0x1ff << 4;
constexpr std::uint64_t kRefer = 1 << 13;     // from version 2
constexpr std::uint64_t kTruncate = 1 << 14;  // from version 3

struct [[gnu::packed]] PathRule {
  std::uint64_t rights;
  std::int32_t descriptor;
};

bool allow(const Descriptor& ruleset, const std::string& path, std::uint64_t rights) {
  const Descriptor file(open(path.c_str(), O_PATH | O_CLOEXEC));
  const PathRule rule{rights, file.get()};
  return file && syscall(kAddRule, ruleset.get(), kRuleForPath, &rule, 0) == 0;
}

// After `> log.txt`, a script's writes to /dev/stdout open that file again.
void allow_inherited_files(const Descriptor& ruleset, std::uint64_t rights) {
  for (const Listed& open_file : list_folder("/proc/self/fd")) {
    const int flags = fcntl(static_cast<int>(parse_integer(open_file.name).value_or(-1)), F_GETFL);
    if (flags >= 0 && (flags & O_ACCMODE) != O_RDONLY)
      allow(ruleset, "/proc/self/fd/" + open_file.name, rights);
  }
}

}  // namespace

int landlock_version() {
  return static_cast<int>(std::max(0L, syscall(kCreateRuleset, nullptr, 0, kAskForVersion)));
}

bool landlock_covers_all_writes() {
  return landlock_version() >= 3;
}

void restrict_writes(const std::vector<std::string>& folders) {
  const int version = landlock_version();
  if (version == 0) return;
  const std::uint64_t on_files = kWriteFile | (version >= 3 ? kTruncate : 0);
  const std::uint64_t all = on_files | kRemoveAndMake | (version >= 2 ? kRefer : 0);
  const Descriptor ruleset(static_cast<int>(syscall(kCreateRuleset, &all, sizeof all, 0)));
  allow(ruleset, "/dev", on_files);
  allow(ruleset, "/proc", on_files);
  allow(ruleset, "/dev/shm", all);  // the C library makes semaphores there by itself
  allow_inherited_files(ruleset, on_files);
  const bool restricted =
      std::ranges::all_of(folders, [&](const auto& folder) { return allow(ruleset, folder, all); }) &&
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(kRestrictSelf, ruleset.get(), 0) == 0;
  if (!restricted) throw Error("cannot protect your files with Landlock: {}", last_system_error());
}

}  // namespace tcwatch::guard
