#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "cli/load_report.hpp"
#include "cli/terminal.hpp"
#include "report/fleet/render/formats.hpp"
#include "report/render/html/html_report.hpp"

namespace tcwatch::cli {
namespace {

struct FleetFormat {
  std::string_view name;
  void (*write)(const fleet::Fleet&, const fleet::Output&);
  bool names_the_unreadable;
};

constexpr std::array kFleetFormats = std::to_array<FleetFormat>({
    {"text", fleet::write_text, true},
    {"json", fleet::write_json, true},
    {"jsonl", fleet::write_jsonl, false},
    {"html", fleet::write_html, true},
    {"prometheus", fleet::write_prometheus, false},
});

Nanoseconds time_ago(std::string_view age) {
  constexpr std::string_view kUnits = "smhdw";
  constexpr std::array kSeconds{1.0, 60.0, 3600.0, 86400.0, 604800.0};
  const std::size_t unit = age.empty() ? std::string_view::npos : kUnits.find(age.back());
  const double count = parse_number(age.substr(0, age.size() - 1)).value_or(0);
  if (unit == std::string_view::npos || !(count > 0))
    throw Error("--since takes a number and one of s, m, h, d or w, such as 7d, not '{}'", age);
  return static_cast<Nanoseconds>(
      std::max(0.0, static_cast<double>(now_ns()) - count * kSeconds[unit] * 1e9));
}

// An id is a user's text, and so no name for a file.
std::string save_page(const std::string& folder, const fleet::FoundRun& run, const Report& report) {
  std::string path =
      formatted("{}/{}.html", folder, stable_digest(formatted("{}\n{}", run.id, run.owner.value_or(0))));
  std::error_code reported_by_the_write;
  std::filesystem::create_directories(folder, reported_by_the_write);
  replace_file(path, html_report(report));
  return path;
}

fleet::Survey survey_of(const Arguments& arguments) {
  const bool is_scrape = arguments.text("--format") == "prometheus";
  fleet::Survey survey{arguments.list("FOLDER"), arguments.text("--by"), 0, !is_scrape};
  if (arguments.has("--since") || is_scrape) survey.since_ns = time_ago(arguments.text("--since", "1h"));
  if (const std::string folder = arguments.text("--reports"); !folder.empty())
    survey.save_report = std::bind_front(save_page, folder);
  return survey;
}

void write_fleet(const fleet::Fleet& all, const FleetFormat& format, const Arguments& arguments) {
  constexpr std::size_t kBlockBytes = 1 << 16;
  const std::string path = arguments.text("--output") == "-" ? "" : arguments.text("--output");
  write_output(path, [&](int file) {
    std::string block;
    bool written = true;
    const auto write = [&](std::string_view text) {
      block += text;
      if (block.size() >= kBlockBytes) written = write_all(file, std::exchange(block, {})) && written;
    };
    format.write(all, {write, text_style(STDOUT_FILENO, path), arguments.has("--all"), path});
    return written && write_all(file, block);
  });
}

int run_fleet(const Arguments& arguments) {
  fleet::Survey survey = survey_of(arguments);
  std::optional<ProgressBar> bar("Reading runs");
  survey.progress = [&](std::size_t done, std::size_t total) { bar->update(done, total); };
  const fleet::Fleet all(survey);
  bar.reset();
  if (const std::string path = arguments.text("--output"); access(path.c_str(), F_OK) == 0) {
    for (const fleet::FoundRun& run : all.found) refuse_overwrite(path, run.files);
  }
  const FleetFormat& format =
      *std::ranges::find(kFleetFormats, arguments.text("--format"), &FleetFormat::name);
  write_fleet(all, format, arguments);
  if (!format.names_the_unreadable) {
    for (const fleet::Unreadable& file : all.unreadable) tell(printable(file.reason));
  }
  const auto lacks_label = [&](const fleet::RunSummary& run) { return run.label(all.by).empty(); };
  if (arguments.has("--by") && !all.runs.empty() && std::ranges::all_of(all.runs, lacks_label))
    tell(formatted("no run has the label '{0}'; give it with `tcwatch run --label {0}=VALUE`", all.by));
  return kFine;
}

const Registration kFleet({
    .name = "fleet",
    .position = 45,
    .summary = "Rank many runs, their teams and their causes by the GPU time that fixes would save",
    .examples = {"tcwatch fleet /shared/tcwatch --by team --since 7d",
                 "tcwatch fleet /shared/tcwatch --format html -o site/index.html --reports site/runs",
                 "tcwatch fleet /shared/tcwatch --format prometheus -o /var/lib/node_exporter/tcwatch.prom"},
    .options =
        {
            {"FOLDER", Arity::many, "DIR", "A folder of captures or JSON reports; subfolders count too"},
            {"--by", Arity::one, "LABEL",
             "Group by this label (default: team, else the scheduler's account)"},
            {"--since", Arity::one, "AGE",
             "Only runs that were going this recently: 12h, 7d (for prometheus: 1h)"},
            {"--format", Arity::one, "FORMAT", "The form of the result", names_of(kFleetFormats)},
            {"--output", Arity::one, "FILE", "Write to this file instead of standard output", {}, "-o"},
            {"--reports", Arity::one, "DIR", "Write each run's HTML report here, and link to those"},
            {"--all", Arity::flag, "", "In text, list every cause, group and run"},
        },
    .run = run_fleet,
});

}  // namespace
}  // namespace tcwatch::cli
