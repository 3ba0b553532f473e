#include "capture/host/isolation.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <system_error>
#include <thread>

#include "base/files.hpp"

// Null unless the job was built with ThreadSanitizer.
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_ignore_thread_begin();
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_ignore_thread_end();
// glibc's clone, by the name that sanitizers do not take for a fork.
extern "C" int __clone(int (*function)(void*), void* stack, int flags, void* argument, ...);

namespace tcwatch::host {
namespace {

#ifdef __SANITIZE_THREAD__
constexpr bool kBuiltWithThreadSanitizer = true;
#else
constexpr bool kBuiltWithThreadSanitizer = false;
#endif

constexpr std::array kIoSignals{SIGPIPE, SIGXFSZ};

using FileIdentity = std::optional<std::pair<dev_t, ino_t>>;

FileIdentity standard_error_now() {
  struct stat status{};
  // One that children would not inherit is a file that took the number, and perhaps a freed inode too.
  if (fcntl(STDERR_FILENO, F_GETFD) != 0 || fstat(STDERR_FILENO, &status) != 0) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

// On first use, since another library's constructor may call a hook before the shim's own has run.
const FileIdentity& standard_error_at_start() {
  static const FileIdentity identity = standard_error_now();
  return identity;
}

void call_if_linked(void (*annotation)()) {
  if (!kBuiltWithThreadSanitizer && annotation != nullptr) annotation();
}

struct BlockSignals {
  sigset_t before{};
  BlockSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
  }
  ~BlockSignals() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
};

struct PlannedExit {
  timespec delay;
  int status;
};

// The C library does not know this thread, so it makes only system calls.
[[gnu::no_sanitize("address", "thread")]] int sleep_and_exit(void* argument) {
  const auto* plan = static_cast<const PlannedExit*>(argument);
  syscall(SYS_nanosleep, &plan->delay, nullptr);
  return static_cast<int>(syscall(SYS_exit_group, plan->status));
}

}  // namespace

Isolated::Isolated() {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  call_if_linked(__tsan_ignore_thread_begin);
}

Isolated::~Isolated() {
  call_if_linked(__tsan_ignore_thread_end);
  pthread_setcancelstate(cancel_state_, nullptr);
}

HarmlessIo::HarmlessIo() {
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : kIoSignals) sigaddset(&blocked, signal);
  pthread_sigmask(SIG_BLOCK, &blocked, &mask_);
  sigpending(&pending_);
}

HarmlessIo::~HarmlessIo() {
  sigset_t ours;
  sigemptyset(&ours);
  for (const int signal : kIoSignals) {
    if (sigismember(&pending_, signal) == 0) sigaddset(&ours, signal);
  }
  const timespec no_wait{};
  while (sigtimedwait(&ours, nullptr, &no_wait) > 0) {
  }
  pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

void note_standard_error() {
  standard_error_at_start();
}

void say(std::string_view text) {
  const HarmlessIo harmless;
  if (standard_error_at_start() && standard_error_at_start() == standard_error_now())
    write_all(STDERR_FILENO, text);
}

bool start_thread(std::function<void()> work) try {
  const BlockSignals inherited_by_the_thread;
  std::thread([work = std::move(work)] {
    pthread_setname_np(pthread_self(), "tcwatch");
    work();
  }).detach();
  return true;
} catch (const std::system_error&) {
  return false;
}

// Opens no descriptor, which could take a number that the job expects to get.
bool is_last_thread() {
  // The link goes with the main thread. The folder has 2 links, and 1 for each thread, an ended main
  // included.
  constexpr nlink_t kLinksWithOneLiveThread = 4;
  struct stat status{};
  return stat("/proc/self/exe", &status) != 0 && errno == ENOENT && stat("/proc/self/task", &status) == 0 &&
         status.st_nlink == kLinksWithOneLiveThread;
}

bool finishes_within(std::chrono::milliseconds limit, std::function<void()> work) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  const auto done = std::make_shared<std::atomic<bool>>(false);
  const auto task = [done, work = std::move(work)] {
    work();
    *done = true;
  };
  if (!start_thread(task)) task();
  while (!*done && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return *done;
}

// pthread_create allocates and locks, and no signal handler can interrupt a wait for a file server.
void exit_after(std::chrono::seconds limit, int status) {
  static constinit std::atomic<bool> planned = false;
  static constinit PlannedExit plan{};
  alignas(16) static constinit std::array<char, std::size_t{64} * 1024> stack{};
  if (planned.exchange(true)) return;
  plan = {{.tv_sec = limit.count()}, status};
  const BlockSignals inherited_by_the_thread;
  __clone(sleep_and_exit, stack.data() + stack.size(),
          CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM, &plan);
}

}  // namespace tcwatch::host
