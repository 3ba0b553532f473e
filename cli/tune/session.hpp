// Runs trials in the user's job, with its files and the network guarded. python/tcwatch/_trial.py is the
// other end.
#pragma once

#include <memory>

#include "cli/run/launch.hpp"
#include "report/tune/choice.hpp"

namespace tcwatch::cli {

struct TunedJob {
  std::vector<std::string> command;
  DryRunOptions guard;
  std::int64_t steps;  // that a trial times
  std::string log;     // takes all that the job prints
};

// The user asked for an end, by this signal.
struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}
  int signal;
};

// The job is started again only if it has ended, or if a trial asks for that.
class Session {
 public:
  explicit Session(TunedJob job);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  struct Observation {
    tune::Measurement measurement;
    std::optional<Report> report;  // empty if the job failed, or no process used PyTorch on a GPU
  };

  // Both throw Error or Interrupted.
  Observation observe(const std::vector<std::string>& fixes);
  tune::Measurement run(const tune::Trial& trial);

  bool predicts() const { return job_.guard.gpu != nullptr; }

  std::string definitions;  // the Python that the fixes of the next start need
  bool compiled = false;

 private:
  class Start;

  void stop();
  void start_again(bool observes);
  Observation carry_out(const tune::Trial& trial, bool observes);

  TunedJob job_;
  TemporaryFolder folder_;
  int starts_ = 0;
  std::unique_ptr<Start> start_;
};

}  // namespace tcwatch::cli
