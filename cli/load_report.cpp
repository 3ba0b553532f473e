#include "cli/load_report.hpp"

#include "cli/terminal.hpp"
#include "report/analysis/analyse.hpp"
#include "report/analysis/regions.hpp"
#include "report/import/inputs/inputs.hpp"

namespace tcwatch::cli {
namespace {

// The error says which input, since a comparison has two.
void require_region_in(const std::vector<std::string>& paths, const std::vector<Run>& runs,
                       const std::string& region) try {
  require_region(runs, region);
} catch (const Error& error) {
  if (paths.front() == "-") throw;
  throw Error("{}{}: {}", paths.front(), paths.size() > 1 ? " and others" : "", error.what());
}

}  // namespace

std::vector<Option> with_input_options(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{"--gpu", Arity::one, "GPU", "The GPU, for inputs that do not record it: a100, h100, t4..."},
       {"--run", Arity::one, "ID", "Which run of a folder to read, or 'all' (default: the latest)"},
       {"--region", Arity::one, "NAME", "Only the work in this tcwatch.region or NVTX range"},
       {"--columns", Arity::one, "LIST", "The columns of a counter log that has no header"}});
  return options;
}

Report load_report(const std::vector<std::string>& paths, const Arguments& arguments, Role role) {
  std::optional<ProgressBar> bar("Reading");
  Inputs inputs = read_inputs(paths, {.gpu = arguments.text("--gpu"),
                                      .columns = arguments.text("--columns"),
                                      .run = arguments.text("--run"),
                                      .progress = [&](auto done, auto total) { bar->update(done, total); },
                                      .one_run = role == Role::single_run,
                                      .defer_ops = true});
  refuse_overwrite(arguments.text("--output"), inputs.files);
  const std::string region = arguments.text("--region");
  const bool narrows = arguments.has("--region") && (role != Role::baseline || has_regions(inputs.runs));
  if (narrows) {
    require_region_in(paths, inputs.runs, region);
  } else if (inputs.analysis) {
    return std::move(inputs).saved_report();
  }
  bar.emplace("Analysing");
  const std::size_t total = inputs.runs.size();
  std::size_t done = 0;
  return analyse(std::move(inputs.runs), [&](Run& run) {
    inputs.load_ops(run);
    if (narrows) narrow_to_region(run, region);
    bar->update(++done, total);
  });
}

}  // namespace tcwatch::cli
