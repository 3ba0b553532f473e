#include <unistd.h>

#include <algorithm>
#include <array>

#include "cli/check/recording.hpp"
#include "cli/terminal.hpp"
#include "report/diff/render/formats.hpp"

namespace tcwatch::cli {
namespace {

using diff::Comparison;

struct DiffFormat {
  std::string_view name;
  std::string (*render)(const Comparison&, const TextStyle&);
};

constexpr std::array kDiffFormats = std::to_array<DiffFormat>({
    {"text", diff::diff_text},
    {"json", [](const Comparison& comparison, const TextStyle&) { return diff_json(comparison); }},
    {"markdown", [](const Comparison& comparison, const TextStyle&) { return diff_markdown(comparison); }},
});

int run_diff(const Arguments& arguments) {
  const Report& before = never_freed(load_report_or_empty(arguments.list("BEFORE"), arguments));
  const Report& after = never_freed(load_report_or_empty(arguments.list("AFTER"), arguments));
  const Comparison comparison = with_progress("Comparing", [&] { return diff::compare(before, after); });
  const DiffFormat& format = *std::ranges::find(kDiffFormats, arguments.text("--format"), &DiffFormat::name);
  const std::string output = arguments.text("--output");
  write_output(output, format.render(comparison, text_style(STDOUT_FILENO, output)));
  return comparison.comparable ? kFine : kInconclusive;
}

const Registration kDiff({
    .name = "diff",
    .position = 40,
    .summary = "Compare two runs: a fix, a refactor or a library upgrade",
    .examples = {"tcwatch diff before/report.json after/report.json",
                 "tcwatch diff old-trace.json.gz new-trace.json.gz --format markdown"},
    .options = with_input_options({
        {"BEFORE", Arity::one, "FILE", "The first run: a capture, a folder, a JSON report or a trace"},
        {"AFTER", Arity::one, "FILE", "The second run"},
        {"--format", Arity::one, "FORMAT", "The form of the comparison", names_of(kDiffFormats)},
        {"--output", Arity::one, "FILE", "Write to this file instead of standard output", {}, "-o"},
    }),
    .run = run_diff,
});

}  // namespace
}  // namespace tcwatch::cli
