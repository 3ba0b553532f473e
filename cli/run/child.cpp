#include "cli/run/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <thread>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "cli/run/process_tree.hpp"
#include "cli/terminal.hpp"

namespace tcwatch::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::array kForwarded{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                SIGUSR2, SIGALRM, SIGABRT, SIGXCPU};
constexpr int kCannotExecute = 126;  // as in the shell
constexpr int kNotFound = 127;
constexpr int kSignalBase = 128;

// Returns only if the command could not be executed.
int execute(std::vector<std::string>& command, const std::function<void()>& prepare) {
  try {
    prepare();
  } catch (const std::exception& error) {
    tell(error.what());
    return kCannotExecute;
  }
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();
  execvp(words.front(), words.data());
  const int code = errno == ENOENT ? kNotFound : kCannotExecute;
  tell(formatted("cannot run {}: {}", command.front(), last_system_error()));
  return code;
}

// The terminal signals its whole foreground group, and a second Ctrl-C would cut short the command's cleanup.
bool reached_the_command(const siginfo_t& received, pid_t command) {
  const bool from_keyboard = received.si_signo == SIGINT || received.si_signo == SIGQUIT;
  if (from_keyboard && received.si_code == SI_KERNEL) return getpgid(command) == getpgrp();
  return received.si_code == SI_USER && received.si_pid == command;
}

}  // namespace

int end_like(const Ending& ending) {
  if (ending.signal == 0) return ending.code;
  const rlimit no_core{};  // our core dump would overwrite the command's
  setrlimit(RLIMIT_CORE, &no_core);
  signal(ending.signal, SIG_DFL);
  raise(ending.signal);
  return kSignalBase + ending.signal;
}

Child::Child(std::vector<std::string> command, const std::function<void()>& prepare) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot start a process: {}", last_system_error());
  const Descriptor failures(ends[0]);
  Descriptor failure(ends[1]);
  fork_into([&] {
    const int code = execute(command, prepare);
    write_all(failure.get(), "!");
    return code;
  });
  failure.close();
  char mark = 0;
  started_ = read(failures.get(), &mark, 1) != 1;
}

Child::Child(const std::function<int()>& work) {
  fork_into(work);
}

void Child::fork_into(const std::function<int()>& work) {
  sigemptyset(&awaited_);
  sigaddset(&awaited_, SIGCHLD);
  for (const int number : kForwarded) sigaddset(&awaited_, number);
  sigprocmask(SIG_BLOCK, &awaited_, &previous_mask_);
  const auto previous_handler = signal(SIGCHLD, SIG_DFL);

  pid_ = fork();
  if (pid_ < 0) throw Error("cannot start a process: {}", last_system_error());
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // the one signal that cannot be passed on
    signal(SIGCHLD, previous_handler);
    sigprocmask(SIG_SETMASK, &previous_mask_, nullptr);
    _exit(work());
  }
}

Child::~Child() {
  // A signal that came as the command ended was meant for the command.
  const timespec at_once{};
  while (sigtimedwait(&awaited_, nullptr, &at_once) > 0) continue;
  sigprocmask(SIG_SETMASK, &previous_mask_, nullptr);
}

std::optional<Ending> Child::wait_for(std::chrono::milliseconds patience) {
  const auto deadline = Clock::now() + patience;
  while (true) {
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) == pid_) {
      return Ending{{WEXITSTATUS(status), WIFSIGNALED(status) ? WTERMSIG(status) : 0}, started_};
    }
    const auto left = std::chrono::nanoseconds(deadline - Clock::now()).count();
    if (left <= 0) return std::nullopt;
    const timespec timeout{left / std::nano::den, left % std::nano::den};
    siginfo_t received{};
    const int number = sigtimedwait(&awaited_, &received, &timeout);
    if (number == SIGINT || number == SIGTERM || number == SIGHUP) asked_to_end_ = number;
    if (number > 0 && number != SIGCHLD && !reached_the_command(received, pid_)) kill(pid_, number);
  }
}

void Child::stop(std::chrono::milliseconds grace) {
  ProcessTree tree(pid_);
  tree.signal(SIGTERM);
  const auto deadline = Clock::now() + grace;
  while (tree.alive() && Clock::now() < deadline) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  tree.signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

}  // namespace tcwatch::cli
