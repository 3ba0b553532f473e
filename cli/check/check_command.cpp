#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "cli/check/recording.hpp"
#include "cli/terminal.hpp"
#include "report/analysis/analyse.hpp"
#include "report/gate/config/config_file.hpp"
#include "report/gate/config/settings.hpp"
#include "report/gate/render/formats.hpp"
#include "report/import/stream/input_stream.hpp"

namespace tcwatch::cli {
namespace {

using gate::CheckResult;

constexpr EnumArray<gate::Outcome, ExitCode> kExitCodeOf{{kFine, kCheckFailed, kInconclusive}};

gate::SourceTree source_tree(const Arguments& arguments) {
  if (arguments.has("--source-root")) return gate::SourceTree(arguments.text("--source-root"));
  for (const char* variable : {"GITHUB_WORKSPACE", "CI_PROJECT_DIR"}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && access(folder, X_OK) == 0) return gate::SourceTree(folder);
  }
  return gate::SourceTree(".");
}

struct CheckFormat {
  std::string_view name;
  std::string (*render)(const CheckResult&, const Arguments&);
};

constexpr std::array kCheckFormats = std::to_array<CheckFormat>({
    {"text",
     [](const CheckResult& result, const Arguments& arguments) {
       return check_text(result, text_style(STDOUT_FILENO, arguments.text("--output")));
     }},
    {"junit", [](const CheckResult& result,
                 const Arguments& arguments) { return check_junit(result, source_tree(arguments)); }},
    {"sarif",
     [](const CheckResult& result, const Arguments& arguments) {
       return check_sarif(result, source_tree(arguments), arguments.list("INPUT").front());
     }},
    {"github", [](const CheckResult& result,
                  const Arguments& arguments) { return check_github(result, source_tree(arguments)); }},
});

template <class Parse>
auto parse_flag(std::string_view flag, const std::string& value, Parse parse) {
  try {
    return parse(value);
  } catch (const Error& error) {
    throw Error("{}: {}", flag, error.what());
  }
}

// A flag overrides the file's budget, and adds to its suppressions.
gate::Policy policy_of(const Arguments& arguments) {
  gate::Policy rules;
  if (arguments.has("--config")) {
    const std::string path = arguments.text("--config");
    refuse_overwrite(arguments.text("--output"), {path});
    rules = gate::parse_config(InputStream(path).read_all(gate::kLargestConfig), path);
  }
  for (const auto& setting : gate::kBudgetSettings) {
    if (!arguments.has(setting.flag)) continue;
    rules.*setting.share =
        parse_flag(setting.flag, arguments.text(setting.flag),
                   [&](const std::string& text) { return gate::parse_percentage(text, setting); });
  }
  rules.allow_incomplete |= arguments.has("--allow-incomplete");
  rules.fail_on_slow |= arguments.has("--fail-on-slow");
  for (const std::string& text : arguments.list("--suppress")) {
    rules.suppressions.push_back(parse_flag("--suppress", text, gate::parse_suppression));
    rules.suppressions.back().origin = "--suppress";
  }
  return rules;
}

int run_check(const Arguments& arguments) {
  const gate::Policy rules = policy_of(arguments);
  const Report& report = never_freed(load_report_or_empty(arguments.list("INPUT"), arguments));
  const Report* baseline = nullptr;
  if (arguments.has("--baseline"))
    baseline = &never_freed(load_report({arguments.text("--baseline")}, arguments, Role::baseline));
  CheckResult result = with_progress("Checking", [&] {
    if (baseline != nullptr && baseline->rules_version < report.rules_version)
      baseline = &never_freed(judged_again(*baseline));
    return gate::check(report, rules, baseline);
  });
  source_tree(arguments).shorten_paths(result);

  const CheckFormat& format =
      *std::ranges::find(kCheckFormats, arguments.text("--format"), &CheckFormat::name);
  write_output(arguments.text("--output"), format.render(result, arguments));
  // A failed CI job needs the reason in its log, even if the result went to a file.
  if (arguments.has("--output") && result.outcome != gate::Outcome::passed) tell(result.headline);
  return kExitCodeOf[result.outcome];
}

std::vector<Option> options() {
  std::vector<Option> all{
      {"INPUT", Arity::many, "FILE", "A capture, a folder, a JSON report or a trace"},
      {"--baseline", Arity::one, "FILE", "Fail only on what is new or worse than in this report"},
      {"--config", Arity::one, "FILE", "A TOML file of budgets and suppressions"},
      {"--format", Arity::one, "FORMAT", "The form of the result", names_of(kCheckFormats)},
      {"--output", Arity::one, "FILE", "Write to this file instead of standard output", {}, "-o"},
      {"--suppress", Arity::many, "RULE",
       "Accept a deliberate case: cause=, finding=, call_site=, layer= or shape.FIELD=, with commas, then "
       "reason="},
      {"--allow-incomplete", Arity::flag, "", "Let a recording that was cut short pass"},
      {"--fail-on-slow", Arity::flag, "", "Also fail on slow_for_shape and far_from_floor"},
      {"--source-root", Arity::one, "DIR",
       "The checkout that annotations refer to (default: the CI job's, else here)"},
  };
  for (const auto& setting : gate::kBudgetSettings)
    all.push_back({setting.flag, Arity::one, "PERCENT", setting.help});
  return with_input_options(std::move(all));
}

const Registration kCheck({
    .name = "check",
    .position = 30,
    .summary = "Fail a CI job when matrix work misses Tensor Cores",
    .examples =
        {"tcwatch check tcwatch-out", "tcwatch check tcwatch-out --baseline accepted.json --format github",
         "tcwatch check tcwatch-out --max-degraded 5 --suppress 'call_site=geometry.py,reason=needs FP32'"},
    .options = options(),
    .run = run_check,
});

}  // namespace
}  // namespace tcwatch::cli
