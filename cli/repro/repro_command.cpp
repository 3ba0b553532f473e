#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/load_report.hpp"
#include "cli/terminal.hpp"
#include "report/repro/script.hpp"

namespace tcwatch::cli {
namespace {

constexpr std::size_t kMostFindingsListed = 8;

const Finding& finding_named(const Report& report, const std::string& name) {
  const auto& findings = report.findings;
  if (findings.empty()) throw Error("the report has no findings");
  const auto number = parse_integer(name);
  if (number >= 1 && number <= std::ssize(findings)) return findings[static_cast<std::size_t>(*number - 1)];
  if (const auto same = std::ranges::find(findings, name, &Finding::id); same != findings.end()) return *same;
  for (const Finding& finding : findings) {
    if (std::ranges::count(finding.former_ids, name) > 0) return finding;
  }
  std::vector<std::string> known;
  known.reserve(findings.size());
  for (const Finding& finding : findings) known.push_back(formatted("{} ({})", known.size() + 1, finding.id));
  throw Error("there is no finding '{}'; the report has {}", shortened(name, 80),
              first_few(known, kMostFindingsListed));
}

int write_repro(const Arguments& arguments) {
  const Report report = load_report(arguments.list("INPUT"), arguments);
  const Finding& finding = finding_named(report, arguments.text("FINDING"));
  write_output(arguments.text("--output"), repro::script_of(report, finding));
  return kFine;
}

const Registration kRepro({
    .name = "repro",
    .position = 45,
    .summary = "Write a PyTorch script that measures a finding's fix",
    .examples = {"tcwatch repro tcwatch-out 1 -o repro.py"},
    .options = with_input_options({
        {"INPUT", Arity::one, "FILE", "A capture, a folder, a JSON report or a trace"},
        {"FINDING", Arity::one, "ID", "The finding's id, or its number in the report"},
        {"--output", Arity::one, "FILE", "Write to this file instead of standard output", {}, "-o"},
    }),
    .run = write_repro,
});

}  // namespace
}  // namespace tcwatch::cli
