// Runs a child process transparently: signals reach it, and its exit status becomes ours.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "report/model/describe.hpp"

namespace tcwatch::cli {

struct Ending : Exit {
  bool started = true;  // false if exec failed; the error is already printed

  bool interrupted() const { return signal == SIGINT || signal == SIGTERM; }
};

// Kills this process with the signal that killed the child, or else returns the child's exit code.
int end_like(const Ending& ending);

class Child {
 public:
  // `prepare` runs in the new process, before the command. It may throw Error.
  Child(std::vector<std::string> command, const std::function<void()>& prepare);
  // A copy of this process, which exits with what `work` returns.
  explicit Child(const std::function<int()>& work);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }

  // Passes signals on while it waits. Empty if the command still runs.
  std::optional<Ending> wait_for(std::chrono::milliseconds patience);

  // The signal by which the user asked for an end while it waited, or 0.
  int asked_to_end() const { return asked_to_end_; }

  // Sends SIGTERM to the command and its descendants, and SIGKILL after `grace`.
  void stop(std::chrono::milliseconds grace);

 private:
  void fork_into(const std::function<int()>& work);

  pid_t pid_ = -1;
  bool started_ = true;
  int asked_to_end_ = 0;
  sigset_t awaited_{};
  sigset_t previous_mask_{};
};

}  // namespace tcwatch::cli
