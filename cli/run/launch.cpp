#include "cli/run/launch.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "capture/host/job.hpp"
#include "capture/host/settings.hpp"
#include "capture/live/live_file.hpp"
#include "cli/installation.hpp"
#include "cli/monitor/monitor.hpp"
#include "cli/run/captures.hpp"
#include "cli/terminal.hpp"

namespace tcwatch::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kStopGrace = 5s;
constexpr auto kShortestPause = 20ms;

// Waits for the command to end, or stops it when a stop rule is met.
Outcome await(Child& child, const StopRules& rules, Captures captures, CommandCapture& own) {
  StopWatch watch(rules);
  const auto start = Clock::now();
  std::chrono::milliseconds pause = rules.any() ? kShortestPause : capture::kCopyEvery;
  auto refreshed = start;
  while (true) {
    if (const auto ending = child.wait_for(pause)) return {{child.pid(), *ending}};
    const auto now = Clock::now();
    if (now - refreshed >= capture::kCopyEvery) {
      own.refresh();
      refreshed = now;
    }
    if (!rules.any()) continue;
    const std::chrono::duration<double> elapsed = now - start;
    const std::vector<Run> runs = captures.read();
    if (const std::string reason = watch.reason(runs, elapsed.count()); !reason.empty()) {
      Outcome outcome{{.command = child.pid(), .stopped = true}};
      outcome.warnings.push_back({"stopped_early", "The command was stopped " + reason + '.'});
      for (const Run& run : runs) {
        if (run.sources.front().exit) outcome.ended_before.insert(run.sources.front().path);
      }
      child.stop(kStopGrace);
      return outcome;
    }
    // Polling the captures takes at most a tenth of one core.
    pause = std::max(kShortestPause,
                     std::chrono::duration_cast<std::chrono::milliseconds>(10 * (Clock::now() - now)));
  }
}

// What a live run and a dry run have in common.
struct Setting {
  std::string run_id;
  const Libraries& libraries;
  Captures captures;
};

void read_runs(Outcome& outcome, Captures& captures) {
  for (Run& run : captures.read()) {
    outcome.did_gpu_work |= run.sources.front().kind != SourceKind::nvml;
    outcome.runs.push_back(std::move(run));
  }
}

void finish_own(Outcome& outcome, CommandCapture& own, bool command_has_capture) {
  const bool keep = !outcome.did_gpu_work || (outcome.ending.failed() && !command_has_capture);
  if (auto run = own.finish(outcome.ending, keep)) outcome.runs.push_back(std::move(*run));
}

// Empty if there is none. Not a TemporaryFolder, since a process that outlives the command needs its file.
std::string new_live_folder(const std::string& output) {
  const std::string parent = live::local_folder(output);
  std::string folder = parent + "/tcwatch-XXXXXX";
  return !parent.empty() && mkdtemp(folder.data()) != nullptr ? folder : "";
}

Outcome run_live(Launch& job, Setting& setting) {
  const RunFiles files{setting.run_id, job.output_folder, new_live_folder(job.output_folder)};
  job.environment.set(live::kLiveFolderVariable, files.live);
  job.environment.preload({setting.libraries.shim});
  Child child(job.command, [&] { job.environment.apply(); });
  CommandCapture own(job.output_folder, files, child.pid());
  setting.captures.skip(own.file());
  Monitor monitor(job.output_folder, setting.run_id);

  Outcome outcome = await(child, job.stop, setting.captures, own);
  const std::vector<Warning> notes = monitor.stop();
  const bool command_has_capture = finish_captures(outcome, files, setting.captures.skipped());
  read_runs(outcome, setting.captures);
  Captures undelivered(files.live, files.run_id, SourceKind::live);
  const std::size_t delivered = outcome.runs.size();
  read_runs(outcome, undelivered);
  if (!outcome.did_gpu_work) {
    monitor.discard();
    std::erase_if(outcome.runs, [](const Run& run) { return run.sources.front().kind == SourceKind::nvml; });
  } else {
    outcome.warnings.insert(outcome.warnings.end(), notes.begin(), notes.end());
    if (outcome.runs.size() > delivered) {
      outcome.remarks.push_back(
          formatted("captures could not be written in {}, and are in {}", files.captures, files.live));
    }
  }
  rmdir(files.live.c_str());
  finish_own(outcome, own, command_has_capture);
  return outcome;
}

Outcome run_dry(Launch& job, Setting& setting) {
  DryRun dry_run(*job.dry_run);
  job.environment.preload(dry_run.set_up(job.environment, setting.libraries.folder, setting.libraries.shim));
  const RunFiles files{setting.run_id, dry_run.capture_folder(), dry_run.live_folder(), true};
  job.environment.set(live::kLiveFolderVariable, files.live);
  if (job.announce) tell(notice_of(*job.dry_run));
  Child child(job.command, [&] {
    job.environment.apply();
    dry_run.confine_this_process(job.command.front());
  });
  dry_run.supervise();
  CommandCapture own(job.output_folder, files, child.pid());
  setting.captures.skip(own.file());

  Outcome outcome = await(child, job.stop, Captures(files.captures, files.run_id, SourceKind::dry_run), own);
  const bool command_has_capture = finish_captures(outcome, files, {});
  try {
    dry_run.deliver_captures(job.output_folder);
    const std::string list =
        formatted("{}/diverted-{}.txt", job.output_folder, stable_digest(setting.run_id));
    outcome.remarks.push_back(dry_run.diverted_files(list));
  } catch (const std::exception& error) {
    outcome.remarks.emplace_back(error.what());
    setting.captures = Captures(files.captures, files.run_id, SourceKind::dry_run);
  }
  outcome.remarks.push_back(dry_run.refused_hosts(outcome.ending.failed() && outcome.ending.started));
  read_runs(outcome, setting.captures);
  finish_own(outcome, own, command_has_capture);
  return outcome;
}

}  // namespace

Libraries::Libraries() : folder(library_folder()) {
  if (!suits_the_loader(folder)) {
    const std::string link = links_.emplace().path() + "/lib";
    std::filesystem::create_directory_symlink(std::exchange(folder, link), link);
  }
  shim = folder + '/' + kShimName;
}

void Libraries::set_up(Environment& environment, const std::string& run_id) const {
  environment.set("TCWATCH_RUN_ID", run_id);
  environment.set("TCWATCH_QUIET", "1");
  environment.set(host::kPythonFolderVariable, folder + "/tcwatch-python");
  environment.set_unless_taken("CUDA_INJECTION64_PATH", shim);
  // The shim offers this default too, but a program may have defaults of its own.
  environment.prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
}

Outcome launch(Launch job) {
  const std::string run_id = host::new_run_id(job.output_folder);
  const Libraries libraries;
  const SourceKind kind = job.dry_run ? SourceKind::dry_run : SourceKind::live;
  Setting setting{run_id, libraries, Captures(job.output_folder, run_id, kind)};
  // The parts of a job that are started separately share a run id, and each reports on all of them.
  const bool is_part = host::is_one_of_several() || !variable("TCWATCH_RUN_ID").empty();
  if (!is_part) setting.captures.skip_existing();

  job.environment.set("TCWATCH_OUTPUT", job.output_folder);
  libraries.set_up(job.environment, run_id);
  if (job.stop.any())
    job.environment.set_unless_taken("PYTHONUNBUFFERED", "1");  // SIGTERM would lose buffered output
  Outcome outcome = job.dry_run ? run_dry(job, setting) : run_live(job, setting);
  if (is_part) outcome.shared_captures.emplace(job.output_folder, run_id, kind);
  return outcome;
}

}  // namespace tcwatch::cli
