#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "capture/host/labels.hpp"
#include "capture/host/settings.hpp"
#include "capture/shared_folder.hpp"
#include "cli/command.hpp"
#include "cli/run/launch.hpp"
#include "cli/run/options.hpp"
#include "cli/terminal.hpp"
#include "report/analysis/analyse.hpp"
#include "report/render/json/json_report.hpp"
#include "report/render/text/text_report.hpp"

namespace tcwatch::cli {
namespace {

std::optional<DryRunOptions> dry_run_options(const Arguments& arguments) {
  if (arguments.has("--dry-run")) return guard_options(arguments);
  for (const auto* name : {"--devices", "--allow-write", "--allow-network", "--keep-diverted"}) {
    if (arguments.has(name)) throw Error("{} belongs to a dry run; add --dry-run GPU", name);
  }
  return std::nullopt;
}

Environment with_fixes(const Arguments& arguments) {
  Environment environment;
  if (!arguments.has("--fixes")) return environment;
  const std::string file = std::filesystem::absolute(arguments.text("--fixes"));
  read_file(file, SIZE_MAX);  // so that a wrong path stops the job before it starts
  environment.set(kFixesVariable, file);
  return environment;
}

// As a shell takes them.
std::string arguments_for_tune(const Arguments& arguments) {
  std::string text =
      arguments.has("--dry-run") ? formatted("--dry-run {} --", arguments.text("--dry-run")) : "--";
  for (const std::string& word : arguments.list("COMMAND")) {
    const bool is_bare =
        !word.empty() && word.find_first_of(" \t\n\"'\\$`&|;<>()[]{}*?!#~") == std::string::npos;
    if (!is_bare && (contains(word, "'") || word != printable(word))) return TextStyle().job;
    text += formatted(" {1}{0}{1}", word, is_bare ? "" : "'");
  }
  return text;
}

void add_labels(const Arguments& arguments) {
  for (const std::string& label : arguments.list("--label")) {
    if (const std::string fault = host::label_fault(label); !fault.empty())
      throw Error("--label '{}': {}", shortened(label, 40), fault);
    setenv(host::kLabelsVariable, host::with_label(variable(host::kLabelsVariable), label).c_str(), 1);
  }
}

// Written even if nothing was recorded, so that an earlier run's report is never taken for this one's.
bool save(const Report& report, const std::string& folder) try {
  std::error_code reported_by_the_write;
  std::filesystem::create_directories(folder, reported_by_the_write);
  replace_file(folder + '/' + kReportName, json_report(report));
  return true;
} catch (const Error& error) {
  tell(formatted("{}; choose a writable folder with -o", error.what()));
  return false;
}

Report report_of(std::vector<Run> runs, const Outcome& outcome) {
  Report report = analyse(std::move(runs));
  report.warnings.insert(report.warnings.end(), outcome.warnings.begin(), outcome.warnings.end());
  return report;
}

// Of ranks that end together, the one that writes last may have read first.
void catch_up(const Report& saved, Outcome& outcome, const std::string& folder) {
  if (std::ranges::count(saved.sources, State::running, &Source::state) == 0) return;
  std::vector<Run> runs = outcome.shared_captures->read();
  const auto is_running = [](const Run& run) { return run.sources.front().state == State::running; };
  if (!runs.empty() && std::ranges::none_of(runs, is_running))
    save(report_of(std::move(runs), outcome), folder);
}

void report_on(Outcome& outcome, const std::string& folder, bool quiet, const std::string& job) {
  const Report report = report_of(std::move(outcome.runs), outcome);
  const bool saved = save(report, folder);
  if (saved && outcome.shared_captures) catch_up(report, outcome, folder);
  if (quiet || !outcome.ending.started) return;
  if (outcome.ending.failed()) tell("the command " + describe(outcome.ending));
  if (outcome.did_gpu_work) {
    TextStyle style = text_style(STDERR_FILENO);
    style.job = job;
    write_all(STDERR_FILENO, '\n' + text_report(report, style));
    if (saved) tell(formatted("the report is in {}/report.json", folder));
    return;
  }
  for (const Warning& warning : outcome.warnings) tell(warning.message);
  if (saved) {
    tell(
        "no GPU work was seen: no process called cuBLAS or cuDNN, or launched a kernel.\n"
        "If one should have, `tcwatch doctor` says what this machine has; without a GPU, add --dry-run GPU.");
  }
}

int run_job(const Arguments& arguments) {
  add_labels(arguments);
  const std::string folder = output_folder(arguments);
  const bool quiet = host::read_settings().quiet;
  Outcome outcome = launch({
      .command = arguments.list("COMMAND"),
      .output_folder = folder,
      .dry_run = dry_run_options(arguments),
      .stop = {arguments.number("--stop-after-calls"), arguments.number("--stop-after-seconds"),
               arguments.number("--stop-when-idle")},
      .environment = with_fixes(arguments),
  });
  signal(SIGPIPE, SIG_IGN);  // a closed standard error must not change the exit code
  try {
    report_on(outcome, folder, quiet, arguments_for_tune(arguments));
  } catch (const std::exception& error) {
    tell(formatted("cannot report on the run: {}", error.what()));  // the exit code stays the command's
  }
  for (const std::string& remark : outcome.remarks) {
    if (!remark.empty()) tell(remark);
  }
  return end_like(outcome.ending);
}

const Registration kRun({
    .name = "run",
    .position = 0,
    .summary = "Run a command, and report on the GPU work of all its processes",
    .examples = {"tcwatch run -- python train.py",
                 "tcwatch run -o out -- torchrun --nproc-per-node 8 train.py",
                 "tcwatch run --dry-run h100 --stop-when-idle 10 -- python train.py"},
    .options = with_guard_options({
        {"--output",
         Arity::one,
         "DIR",
         "Folder for the captures and report.json (default: TCWATCH_OUTPUT, or tcwatch-out)",
         {},
         "-o"},
        {"--label", Arity::many, "KEY=VALUE", "Say whose run this is, for `tcwatch fleet`; repeatable"},
        {"--fixes", Arity::one, "FILE", "Apply the tcwatch_fixes.py that `tcwatch tune` wrote"},
        {"--stop-after-calls", Arity::one, "N", "Stop the command after at least this many library calls"},
        {"--stop-after-seconds", Arity::one, "SECONDS", "Stop the command after this long"},
        {"--stop-when-idle", Arity::one, "SECONDS",
         "Stop the command once it has only repeated known operations for this long"},
    }),
    .run = run_job,
});

}  // namespace
}  // namespace tcwatch::cli
