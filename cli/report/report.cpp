#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/path.hpp"
#include "cli/load_report.hpp"
#include "cli/terminal.hpp"
#include "report/render/html/html_report.hpp"
#include "report/render/json/json_report.hpp"
#include "report/render/markdown/markdown_report.hpp"
#include "report/render/prometheus/prometheus_report.hpp"
#include "report/render/text/text_report.hpp"

namespace tcwatch::cli {
namespace {

std::string as_text(const Report& report, const Arguments& arguments) {
  return text_report(report, text_style(STDOUT_FILENO, arguments.text("--output")), arguments.has("--all"));
}

// Files in one textfile collector's folder must not hold the same series, so each is labelled with its name.
std::string as_prometheus(const Report& report, const Arguments& arguments) {
  // The metrics have no place for it.
  for (const Warning& warning : report.warnings) {
    if (warning.code == "several_runs") tell(warning.message);
  }
  const std::string path = arguments.text("--output");
  const std::string file(base_name(path));
  return prometheus_report(report, file.substr(0, file.rfind('.')));
}

template <std::string (*Render)(const Report&)>
std::string plainly(const Report& report, const Arguments& /*arguments*/) {
  return Render(report);
}

struct ReportFormat {
  std::string_view name;
  std::string (*render)(const Report&, const Arguments&);
};

constexpr std::array kReportFormats = std::to_array<ReportFormat>({
    {"text", as_text},
    {"json", plainly<json_report>},
    {"html", plainly<html_report>},
    {"markdown", plainly<markdown_report>},
    {"prometheus", as_prometheus},
});

int run_report(const Arguments& arguments) {
  const Report& report = never_freed(load_report(arguments.list("INPUT"), arguments, Role::single_run));
  const ReportFormat& format =
      *std::ranges::find(kReportFormats, arguments.text("--format"), &ReportFormat::name);
  write_output(arguments.text("--output"),
               with_progress("Writing", [&] { return format.render(report, arguments); }));
  return kFine;
}

const Registration kReport({
    .name = "report",
    .position = 20,
    .summary = "Report on captures, profiler traces, kernel tables or counter logs",
    .examples = {"tcwatch report tcwatch-out", "tcwatch report trace.json.gz --gpu a100 --all",
                 "tcwatch report tcwatch-out --format html -o report.html"},
    .options = with_input_options({
        {"INPUT", Arity::many, "FILE",
         "A capture, a folder, a JSON report, a trace, a table or a log, gzipped or not"},
        {"--format", Arity::one, "FORMAT", "The form of the report", names_of(kReportFormats)},
        {"--output", Arity::one, "FILE", "Write to this file instead of standard output", {}, "-o"},
        {"--all", Arity::flag, "", "In text, list every finding, operation and signal"},
    }),
    .run = run_report,
});

}  // namespace
}  // namespace tcwatch::cli
