#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "capture/shared_folder.hpp"
#include "cli/command.hpp"
#include "cli/run/options.hpp"
#include "cli/terminal.hpp"
#include "cli/tune/session.hpp"
#include "report/tune/outputs.hpp"

namespace tcwatch::cli {
namespace {

constexpr std::int64_t kUsualSteps = 8, kUsualPredictedSteps = 2, kMostSteps = 10000;
// Steps that differ by more do different work.
constexpr double kEvenSteps = 0.1, kEvenPredictedSteps = 0.002;

std::int64_t steps_of(const Arguments& arguments) {
  const bool predicts = arguments.has("--dry-run");
  if (!arguments.has("--steps")) return predicts ? kUsualPredictedSteps : kUsualSteps;
  const std::int64_t steps = parse_integer(arguments.text("--steps")).value_or(0), fewest = predicts ? 1 : 3;
  if (steps < fewest || steps > kMostSteps)
    throw Error("--steps takes a whole number from {} to {}, not '{}'", fewest, kMostSteps,
                arguments.text("--steps"));
  return steps;
}

tune::Choice tune_in(Session& session, Precision allowed) {
  const auto [original, report] = session.observe({});
  if (!original.failure.empty()) throw Error("the job fails without any fix: it {}", original.failure);
  if (!report) {
    throw Error("no process of the job used PyTorch on a GPU, and only such a job can be tuned{}",
                session.predicts() ? "" : "; without a GPU, add --dry-run GPU");
  }
  std::vector<tune::Candidate> candidates;
  tune::add_candidates(candidates, *report, allowed);
  session.definitions = tune::definitions_of(candidates);

  // A narrower type brings other faults to light, such as a layout.
  std::vector<tune::Candidate> narrowing = candidates;
  std::erase_if(narrowing,
                [](const tune::Candidate& one) { return one.remedy.precision == Precision::same; });
  if (const auto calls = tune::kept_calls(narrowing); !calls.empty()) {
    if (const auto narrowed = session.observe(calls).report)
      tune::add_candidates(candidates, *narrowed, allowed);
    session.definitions = tune::definitions_of(candidates);
  }

  const tune::Pace pace = tune::pace_of(original.seconds);
  const bool uneven = pace.spread > pace.seconds * (session.predicts() ? kEvenPredictedSteps : kEvenSteps);
  const tune::Method method{session.predicts(),
                            session.compiled || uneven || report->ledger.tally.replayed_calls > 0};
  return tune::choose(std::move(candidates), original, method,
                      [&](const tune::Trial& trial) { return session.run(trial); });
}

int tune_job(const Arguments& arguments) {
  for (const char* count : {"WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE"}) {
    if (parse_integer(variable(count)) > 1)
      throw Error(
          "each rank would choose for itself ({} is set): put `tcwatch tune --` before the launcher, on one "
          "machine",
          count);
  }
  std::error_code reported_by_the_write;
  std::filesystem::create_directories(output_folder(arguments), reported_by_the_write);
  const std::string folder = capture::own_folder(output_folder(arguments));
  const TunedJob job{arguments.list("COMMAND"), guard_options(arguments), steps_of(arguments),
                     folder + "/tune.log"};
  replace_file(job.log, "");
  std::filesystem::remove(folder + "/tune.json", reported_by_the_write);
  tell(formatted("{}\nThe job's output goes to {}", notice_of(job.guard), job.log));

  const bool predicted = job.guard.gpu != nullptr;
  tune::Choice choice;
  try {
    Session session(job);
    choice = tune_in(session, *parse_enum<Precision>(arguments.text("--precision", "same")));
  } catch (const Interrupted& interrupted) {
    return end_like({{.signal = interrupted.signal}});
  } catch (const Error& error) {
    throw Error("{}\nIts output is in {}.{}", error.what(), job.log,
                job.guard.allow_network ? "" : " If it needs a download, add --allow-network.");
  }
  // An earlier file is replaced even by one with no fix, since a script may import it.
  const std::string file = formatted("{}/{}", folder, tune::kFixesName);
  if (!tune::kept_calls(choice.candidates).empty() || std::filesystem::exists(file))
    replace_file(file, tune::fixes_file(choice, predicted));
  replace_file(folder + "/tune.json", tune::json_of(choice, predicted));
  const TextStyle style = text_style(STDOUT_FILENO);
  write_output(
      "",
      tune::text_of(choice, predicted,
                    folder.starts_with(style.folder) ? folder.substr(style.folder.size()) : folder, style));
  return kFine;
}

const Registration kTune({
    .name = "tune",
    .position = 2,
    .summary = "Try the fixes on a PyTorch job with no edit, and keep those that pay",
    .examples = {"tcwatch tune -- python train.py",
                 "tcwatch tune --precision half -- torchrun --nproc-per-node 8 train.py",
                 "tcwatch tune --dry-run h100 -- python train.py"},
    .options = with_guard_options({
        {"--output",
         Arity::one,
         "DIR",
         "Folder for tcwatch_fixes.py, tune.json and the job's output (default: TCWATCH_OUTPUT, or "
         "tcwatch-out)",
         {},
         "-o"},
        {"--precision", Arity::one, "", "What may change beyond rounding", {"same", "tf32", "half"}},
        {"--steps", Arity::one, "N", "Time this many steps in each trial (default: 8, or 2 in a dry run)"},
    }),
    .run = tune_job,
});

}  // namespace
}  // namespace tcwatch::cli
