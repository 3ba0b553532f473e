#include "cli/tune/session.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "capture/host/job.hpp"
#include "capture/live/live_file.hpp"
#include "cli/terminal.hpp"
#include "cli/tune/answer.hpp"

namespace tcwatch::cli {
namespace {

// Long enough to see a failure that comes early, or an optimiser that is made after a model has run.
constexpr double kSecondsObserved = 3;
constexpr std::size_t kFewestTimedSteps = 3;

// The first line that names an exception, from the last traceback but a launcher's.
std::string error_in(std::string_view output) {
  std::string_view found;
  for (const std::string_view line : split(output, '\n')) {
    if (contains(line, "ChildFailedError")) break;
    if (contains(line, "Error: ") || contains(line, "Exception: ") || trim(line).ends_with("Error"))
      found = line;
  }
  if (found.empty()) found = split(trim(output), '\n').back();
  return shortened(printable(trim(found)), 300);
}

DryRunOptions also_writing(DryRunOptions options, const std::string& folder) {
  options.allowed_folders.push_back(folder);
  return options;
}

}  // namespace

// One life of the job.
class Session::Start {
 public:
  Start(const TunedJob& job, const std::string& all_starts, int number, bool records)
      : job_(job),
        folder_(formatted("{}/{}", all_starts, number)),
        guard_(also_writing(job.guard, all_starts)) {
    std::filesystem::create_directory(folder_);
    libraries_.set_up(environment_, host::unique_name());
    environment_.preload(guard_.set_up(environment_, libraries_.folder, libraries_.shim));
    environment_.set(live::kLiveFolderVariable, guard_.live_folder());
    environment_.set("TCWATCH_TRIAL", folder_);
    environment_.unset(kFixesVariable);
    environment_.set("PYTHONUNBUFFERED", "1");
    environment_.set("TCWATCH_TRACE", records ? "full" : "off");
  }
  Start(const Start&) = delete;
  Start& operator=(const Start&) = delete;
  ~Start() {
    if (child_ && !ending) child_->stop(std::chrono::seconds(1));
    if (job_.guard.keep_scratch) tell("diverted copies are kept in " + guard_.diverted_folder());
  }

  void define(const std::string& definitions) const {
    replace_file(folder_ + "/definitions.py", definitions);
  }

  // The answers of all that carried it out, or as much as they had when the job ended.
  std::vector<Answer> order(const Json& order) {
    replace_file(formatted("{}/order-{}", folder_, ++last_order_), order.text());
    if (!child_) begin();
    while (true) {
      ending = child_->wait_for(std::chrono::milliseconds(20));
      if (const int signal = child_->asked_to_end()) throw Interrupted(signal);
      std::vector<Answer> answers = answers_in(folder_);
      if (std::ranges::count(answers, "on several machines", &Answer::state) > 0)
        throw Error(
            "the job runs on several machines; tune it on one, and give all of them its file of fixes");
      const auto is_done = [&](const Answer& one) { return one.order == last_order_ && one.state == "done"; };
      if (ending) {
        std::erase_if(answers, [&](const Answer& one) { return one.order != last_order_; });
        return answers;
      }
      std::erase_if(answers, [](const Answer& one) { return one.state == "ended"; });
      if (!answers.empty() && std::ranges::all_of(answers, is_done) &&
          std::ssize(answers) >= answers[0].ranks)
        return answers;
    }
  }

  bool is_new() const { return !child_; }

  std::string failure() const {
    if (!ending || !ending->failed()) return "";
    const std::string error = error_in(std::string_view(read_file(job_.log, SIZE_MAX)).substr(log_start_));
    const std::string refused = guard_.refused_hosts(false);
    return formatted("{}{}{}{}{}", describe(*ending), error.empty() ? "" : ": ", error,
                     refused.empty() ? "" : "; ", refused);
  }

  std::optional<Ending> ending;

 private:
  void begin() {
    const Descriptor log(open(job_.log.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
    if (!log) throw Error("cannot write {}: {}", job_.log, last_system_error());
    log_start_ = static_cast<std::size_t>(std::max<off_t>(lseek(log.get(), 0, SEEK_END), 0));
    child_.emplace(job_.command, [&] {
      dup2(log.get(), STDOUT_FILENO);
      dup2(log.get(), STDERR_FILENO);
      environment_.apply();
      guard_.confine_this_process(job_.command.front());
    });
    guard_.supervise();
  }

  const TunedJob& job_;
  std::string folder_;
  DryRun guard_;
  Environment environment_;
  Libraries libraries_;
  std::optional<Child> child_;
  std::int64_t last_order_ = -1;
  std::size_t log_start_ = 0;
};

Session::Session(TunedJob job) : job_(std::move(job)) {}
Session::~Session() = default;

void Session::stop() {
  start_.reset();
}

Session::Observation Session::observe(const std::vector<std::string>& fixes) {
  Observation seen = carry_out({fixes, true}, true);
  stop();
  return seen;
}

tune::Measurement Session::run(const tune::Trial& trial) {
  return carry_out(trial, false).measurement;
}

void Session::start_again(bool observes) {
  stop();
  tell(formatted("start {} of the job{}", ++starts_, observes ? ", to see what it does" : ""));
  start_ = std::make_unique<Start>(job_, folder_.path(), starts_, observes || predicts());
  start_->define(definitions);
}

Session::Observation Session::carry_out(const tune::Trial& trial, bool observes) {
  if (trial.from_start || !start_ || start_->ending) start_again(observes);
  if (!observes) tell(trial.fixes.empty() ? "  without any fix" : "  with " + join(trial.fixes, ", "));
  const bool is_first = start_->is_new();
  // The first step is checked. The next may compile, and the one after still finds the allocator unsettled.
  const std::int64_t warm_up = predicts() ? 1 : compiled ? 4 : 2;
  const std::vector<Answer> answers =
      start_->order({{"fixes", Json::list(trial.fixes)},
                     {"warm_up", std::max(warm_up, trial.least_steps - job_.steps)},
                     {"steps", job_.steps},
                     {"seconds", observes ? kSecondsObserved : 0},
                     {"observes", observes},
                     {"checks", is_first && !observes && !predicts()},
                     {"predicts", predicts()},
                     {"compiled", compiled},
                     {"tuner", getpid()}});
  const std::string failure = start_->failure();
  if (start_->ending && failure.empty() && !is_first) return carry_out(trial, observes);
  Observation seen{measurement_of(answers, predicts() && failure.empty())};
  seen.measurement.failure = failure;
  if (!failure.empty()) return seen;
  std::vector<std::string> captures;
  for (const Answer& answer : answers) {
    compiled |= answer.compiled;
    if (observes && !answer.whole.empty()) captures.push_back(answer.whole);
  }
  if (!captures.empty()) seen.report = report_of_captures(captures);
  if (!observes && seen.measurement.seconds.size() < (predicts() ? 1 : kFewestTimedSteps)) {
    throw Error("the job ended after {}, which is too few to time; let it run {} or more",
                counted(seen.measurement.steps, "step"), warm_up + job_.steps + 1);
  }
  return seen;
}

}  // namespace tcwatch::cli
