#include "interpose/workers.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "capture/host/job.hpp"
#include "capture/host/loader.hpp"
#include "capture/latest.hpp"
#include "capture/live/session.hpp"
#include "capture/shared_folder.hpp"
#include "interpose/lifecycle.hpp"

namespace tcwatch::interpose {
namespace {

struct Worker {
  pid_t pid;     // negative after SIGKILL, which is for a worker that did not do as it was told
  pid_t parent;  // a forked child inherits the list
};

// The latest ones. The captures of earlier ones stay incomplete.
constinit std::array<std::atomic<Worker>, 4096> terminated{};
constinit std::atomic<std::size_t> terminated_count = 0;
constinit std::atomic<int (*)(pid_t, int)> next_kill = nullptr;
constinit std::int64_t started_ns = 0;

// A child that has crashed already is not one.
bool is_running_child(pid_t pid) {
  const host::Isolated isolated;
  siginfo_t ended{};
  return pid > 0 && waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid == 0;
}

void mark_as_stopped(const std::string& path) try {
  capture::finalize(path, [](const capture::Reader& capture, capture::Header& header) {
    header.stopped = 1;
    if (header.current != 0) header.flags |= capture::kFinished;
    // Other hosts and earlier runs have had the same pid.
    return header.start_time_ns >= started_ns && capture.process(capture::ProcessKey::host) == host_name();
  });
} catch (const Error&) {
  return;  // it stays incomplete
}

void mark_captures(const std::string& folder, const std::vector<std::string>& suffixes) {
  std::error_code no_captures;
  for (const auto& entry : std::filesystem::directory_iterator(folder, no_captures)) {
    const std::string& path = entry.path().native();
    if (std::ranges::any_of(suffixes, [&](const auto& suffix) { return path.ends_with(suffix); }))
      mark_as_stopped(path);
  }
}

}  // namespace

void mark_terminated_workers() {
  std::vector<std::string> suffixes;
  for (const Worker worker :
       std::span(terminated).first(std::min(terminated_count.load(), terminated.size()))) {
    if (worker.parent != getpid()) continue;
    if (worker.pid > 0) suffixes.push_back(host::capture_suffix(worker.pid));
    if (worker.pid < 0) std::erase(suffixes, host::capture_suffix(-worker.pid));
  }
  if (suffixes.empty()) return;
  host::finishes_within(kReportDeadline, [suffixes, output = host::read_settings().output] {
    const host::HarmlessIo harmless;
    live::guarded([&] { mark_captures(capture::own_folder(output), suffixes); });
  });
}

void watch_workers() {
  next_kill = reinterpret_cast<int (*)(pid_t, int)>(host::next_symbol("kill"));
  started_ns = now_ns();
  on_exit(
      [](int status, void* /*argument*/) {
        if (status == 0) live::guarded(mark_terminated_workers);
      },
      nullptr);
}

// Safe in a signal handler, as the C library's is.
extern "C" [[gnu::visibility("default")]] int kill(pid_t pid, int signal) noexcept {
  if ((signal == SIGTERM || signal == SIGKILL || signal == SIGINT) && is_running_child(pid))
    terminated[terminated_count++ % terminated.size()] = {signal == SIGKILL ? -pid : pid, getpid()};
  const auto next = next_kill.load();
  return next != nullptr ? next(pid, signal) : static_cast<int>(syscall(SYS_kill, pid, signal));
}

}  // namespace tcwatch::interpose
