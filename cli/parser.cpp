#include "cli/parser.hpp"

#include <CLI/CLI.hpp>

#include "base/error.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"

namespace tcwatch::cli {
namespace {

bool is_positional(const Option& option) {
  return !option.name.starts_with('-');
}

void declare(CLI::App& app, const Option& option) {
  std::string names(option.name);
  if (!option.short_name.empty()) names = formatted("{},{}", option.short_name, option.name);
  if (option.arity == Arity::flag) {
    app.add_flag(names)->description(std::string(option.help));
    return;
  }
  auto* declared = app.add_option(names)->description(std::string(option.help));
  declared->type_name(std::string(option.value_name));
  if (option.arity != Arity::one) declared->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (is_positional(option)) {
    if (option.arity != Arity::one) declared->expected(1, -1)->allow_extra_args();
    declared->required(!option.optional);
  }
  if (option.arity == Arity::rest) app.positionals_at_end();
  if (!option.choices.empty()) {
    declared->check(CLI::IsMember(std::vector<std::string>(option.choices.begin(), option.choices.end())));
  }
}

void declare(CLI::App& app, const Command& command) {
  auto* subcommand = app.add_subcommand(std::string(command.name), std::string(command.summary));
  for (const Option& option : command.options) declare(*subcommand, option);
  std::string footer = "Examples:";
  for (const auto example : command.examples) footer += formatted("\n  {}", example);
  subcommand->footer(footer);
}

Arguments collect(const CLI::App& app, const Command& command) {
  Arguments arguments;
  for (const Option& option : command.options) {
    auto values = app.get_option(std::string(option.name))->results();
    if (values.empty() && !option.choices.empty()) values.emplace_back(option.choices.front());
    arguments.set(option.name, std::move(values));
  }
  return arguments;
}

}  // namespace

int dispatch(int argc, char** argv) {
  CLI::App app("Finds the matrix operations that missed Tensor Cores: why, at what cost, and what to change.",
               "tcwatch");
  app.set_version_flag("--version", formatted("tcwatch {}", version()));
  app.require_subcommand(1);
  for (const Command& command : commands()) declare(app, command);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kFine : kBadInput;
  }
  const CLI::App& chosen = *app.get_subcommands().front();
  const Command& command = *std::ranges::find(commands(), chosen.get_name(), &Command::name);
  return command.run(collect(chosen, command));
}

}  // namespace tcwatch::cli
