#include "report/import/inputs/inputs.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "gpus/catalogue.hpp"
#include "report/import/inputs/selection.hpp"

namespace tcwatch {
namespace {

// Each reader holds a trace's index in memory, and more readers would only wait for the disk.
constexpr std::size_t kMaxReaders = 16;

constexpr std::size_t kMostOpsHeld = 20'000;  // before the operations of further captures are deferred

struct Outcome {
  Content content;
  std::exception_ptr failure;
  bool deferred = false;
};

bool is_capture_file(const ListedFile& file, const Content& content) {
  return file.size > 0 && file.path != "-" && !content.is_report &&
         content.report.sources.front().kind <= SourceKind::dry_run;
}

std::vector<Op> stand_ins_for(const std::vector<Op>& ops) {
  std::vector<Op> kept;
  std::set<std::string_view> regions;
  for (const Op& op : ops) {
    const std::size_t known = regions.size();
    for (const RegionShare& share : op.by_region) regions.insert(share.region);
    if (kept.empty() || regions.size() > known) kept.push_back(op);
  }
  return kept;
}

std::vector<Outcome> read_in_parallel(const std::vector<ListedFile>& files, const InputOptions& options) {
  std::uint64_t total = 0;
  for (const ListedFile& file : files) total += file.size;
  std::atomic<std::uint64_t> done = 0;
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> ops_read = 0;
  std::vector<Outcome> outcomes(files.size());

  const auto read_one = [&](std::size_t index) {
    std::uint64_t left = files[index].size;
    const auto advance = [&](std::uint64_t bytes) {
      bytes = std::min(bytes, left);
      left -= bytes;
      if (options.progress && bytes > 0) options.progress(done += bytes, total);
    };
    try {
      Outcome& outcome = outcomes[index];
      InputStream input(files[index].path, advance);
      outcome.content = read_content(input, options);
      std::vector<Op>& ops = outcome.content.report.ops;
      outcome.deferred = options.defer_ops && is_capture_file(files[index], outcome.content) &&
                         !ops.empty() && ops_read.fetch_add(ops.size()) > kMostOpsHeld;
      if (outcome.deferred) ops = stand_ins_for(ops);
    } catch (...) {
      outcomes[index].failure = std::current_exception();
    }
    advance(left);
  };
  const auto work = [&] {
    for (std::size_t index = next++; index < files.size(); index = next++) read_one(index);
  };
  {
    const std::size_t readers =
        std::min({files.size(), kMaxReaders, std::size_t{std::thread::hardware_concurrency()}});
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < readers) helpers.emplace_back(work);
    work();
  }
  return outcomes;
}

// The result of reading each file. One bad file in a folder does not stop the others from being read.
struct Intake {
  std::vector<LoadedFile> loaded;
  std::vector<std::string> passed_over;
  std::vector<std::string> unreadable;
  std::set<std::string> deferred;
  std::vector<Warning> warnings;
  std::set<std::size_t> arguments_with_input;
  std::map<std::size_t, std::string> reasons;  // by argument: why one of its files gave nothing

  void take(const ListedFile& file, Outcome outcome) {
    try {
      if (outcome.failure) std::rethrow_exception(outcome.failure);
      if (outcome.deferred) deferred.insert(file.path);
      loaded.push_back({file, std::move(outcome.content)});
      arguments_with_input.insert(file.arguments.begin(), file.arguments.end());
    } catch (const NotAnInput& error) {
      if (file.folder.empty()) throw;
      reasons.try_emplace(file.arguments.front(), error.what());
      passed_over.push_back(file.path);
    } catch (const Error& error) {
      if (file.folder.empty()) throw;
      reasons[file.arguments.front()] = error.what();
      unreadable.push_back(file.path);
      warnings.push_back({"unreadable_input", formatted("Left out: {}.", error.what())});
    }
  }
};

Intake take_in(const std::vector<std::string>& paths, const InputOptions& options) {
  if (paths.empty()) throw Error("no input was given");
  const std::vector<ListedFile> files = list_files(paths, !options.run.empty());
  std::vector<Outcome> outcomes = read_in_parallel(files, options);
  Intake intake;
  // A capture says all that its sidecar does, and is far quicker to read.
  std::vector<ListedFile> sidecars;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (outcomes[i].failure && !files[i].sidecar.empty())
      sidecars.push_back(
          {.path = files[i].sidecar, .folder = files[i].folder, .arguments = files[i].arguments});
    intake.take(files[i], std::move(outcomes[i]));
  }
  outcomes = read_in_parallel(sidecars, options);
  for (std::size_t i = 0; i < sidecars.size(); ++i) intake.take(sidecars[i], std::move(outcomes[i]));
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (intake.arguments_with_input.contains(i)) continue;
    const std::string& reason = intake.reasons[i];
    const std::string message = formatted("found no capture, report, trace or log in {}{}{}", paths[i],
                                          reason.empty() ? "" : ": ", reason);
    if (intake.unreadable.empty()) throw NothingRecorded("{}", message);
    throw Error("{}", message);
  }
  if (!intake.passed_over.empty()) {
    intake.warnings.push_back({"skipped_files", formatted("Skipped {} with no GPU recording: {}.",
                                                          counted(intake.passed_over.size(), "file"),
                                                          first_few(intake.passed_over))});
  }
  return intake;
}

void name_missing_gpus(std::vector<LoadedFile>& files, const gpus::Gpu* given,
                       std::vector<Warning>& warnings) {
  std::vector<std::string> nameless;
  for (auto& [file, content] : files) {
    bool lacks_gpu = false;
    for (Device& device : content.report.devices) {
      if (content.is_report || !device.name.empty() || device.capability != 0) continue;
      lacks_gpu = true;
      if (given == nullptr) continue;
      device.name = given->name;
      device.capability = given->capability;
    }
    if (lacks_gpu && (given != nullptr || !content.report.ops.empty())) nameless.push_back(file.path);
  }
  if (given != nullptr && nameless.empty()) {
    warnings.push_back(
        {"gpu_ignored", "--gpu was not used: it serves only recordings that do not name their GPU."});
  } else if (given != nullptr) {
    warnings.push_back({"gpu_assumed", formatted("The GPU is not recorded in {}; --gpu says {}.",
                                                 first_few(nameless), given->name)});
  } else if (!nameless.empty()) {
    warnings.push_back({"gpu_not_recorded",
                        formatted("The GPU is not recorded in {}. Name it with --gpu, such as --gpu a100.",
                                  first_few(nameless))});
  }
}

}  // namespace

Inputs read_inputs(const std::vector<std::string>& paths, const InputOptions& options) {
  const gpus::Gpu* given_gpu = options.gpu.empty() ? nullptr : &gpus::gpu_named(options.gpu);
  Intake intake = take_in(paths, options);
  Inputs inputs{.files = intake.unreadable, .deferred = std::move(intake.deferred)};
  for (const auto& [file, content] : intake.loaded) {
    if (!content.is_report || file.folder.empty()) inputs.files.push_back(file.path);
  }

  drop_derived_reports(intake.loaded, intake.warnings);
  drop_derived_tables(intake.loaded, intake.warnings);
  select_run(intake.loaded, paths, options, intake.warnings);
  name_missing_gpus(intake.loaded, given_gpu, intake.warnings);

  Report& first = intake.loaded.front().content.report;
  first.warnings.insert(first.warnings.end(), intake.warnings.begin(), intake.warnings.end());
  // Part of the job is missing, so that a check must not take the rest for the whole.
  if (!intake.unreadable.empty() && !first.sources.empty()) first.sources.front().complete = false;
  for (auto& [file, content] : intake.loaded) {
    if (content.is_report && !file.folder.empty()) inputs.files.push_back(file.path);
    inputs.runs.push_back(std::move(static_cast<Run&>(content.report)));
  }
  if (intake.loaded.size() == 1 && intake.loaded.front().content.is_report && intake.unreadable.empty())
    inputs.analysis = std::move(first);
  return inputs;
}

Report Inputs::saved_report() && {
  static_cast<Run&>(*analysis) = std::move(runs.front());
  return std::move(*analysis);
}

void Inputs::load_ops(Run& run) {
  if (run.sources.size() != 1 || deferred.erase(run.sources.front().path) == 0) return;
  InputStream input(run.sources.front().path);
  run.ops = read_content(input, {}).report.ops;
}

}  // namespace tcwatch
