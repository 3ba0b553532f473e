#include "cli/parser.hpp"

#include <unistd.h>

#include <CLI/CLI.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"
#include "cli/installation.hpp"
#include "cli/terminal.hpp"

namespace tcwatch::cli {
namespace {

using Words = std::vector<std::string>;

std::string suggestion(std::string_view word, const std::vector<std::string_view>& known) {
  const auto meant = nearest(word, known);
  return meant ? formatted("; did you mean {}?", *meant) : "";
}

Words as_words(const std::vector<std::string_view>& views) {
  return {views.begin(), views.end()};
}

void declare(CLI::App& app, const Option& option) {
  std::string names(option.name);
  if (!option.short_name.empty()) names = formatted("{},{}", option.short_name, option.name);
  if (option.arity == Arity::flag) {
    app.add_flag(names)->description(std::string(option.help));
    return;
  }
  auto* declared = app.add_option(names)->description(std::string(option.help));
  declared->type_name(option.value_text());
  if (option.arity != Arity::one) declared->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (option.is_positional()) {
    if (option.arity != Arity::one) declared->expected(1, -1)->allow_extra_args();
    declared->required(!option.optional);
  }
}

std::string examples_text(const std::vector<std::string_view>& examples) {
  return "Examples:\n  " + join(as_words(examples), "\n  ");
}

// The option that `word` gives, or null for a positional argument. Throws Error for an unknown one.
const Option* option_in(std::string_view word, const Command& command) {
  if (word.size() < 2 || !word.starts_with('-')) return nullptr;
  const auto name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
  std::vector<std::string_view> known{kHelp.name};
  if (name == kHelp.name || name == kHelp.short_name) return &kHelp;
  for (const Option& option : command.options) {
    if (name == option.name || name == option.short_name) return &option;
    if (!option.is_positional()) known.push_back(option.name);
  }
  const auto typed = word.substr(0, word.find('='));
  throw Error("{} has no option {}{}\nSee `tcwatch {} --help`.", command.name, typed,
              suggestion(typed, known), command.name);
}

// Refuses unknown options, and takes out the words of an Arity::rest argument, which must reach their
// program exactly as typed: CLI11 would split "[a,b]".
Words take_rest(Words& words, const Command& command) {
  const bool has_rest = std::ranges::count(command.options, Arity::rest, &Option::arity) > 0;
  auto word = words.begin();
  for (; word != words.end() && *word != "--"; ++word) {
    const Option* option = option_in(*word, command);
    if (option == nullptr && has_rest) break;
    if (option == nullptr || option->arity == Arity::flag) continue;
    if (*word != option->name && *word != option->short_name) continue;
    ++word;
    if (word == words.end() || *word == "--") {
      throw Error("{} needs a value: {}", option->name, option->value_text());
    }
  }
  if (!has_rest || word == words.end()) return {};
  Words rest(*word == "--" ? word + 1 : word, words.end());
  words.erase(word, words.end());
  if (!rest.empty()) words.emplace_back("given");
  return rest;
}

Words values_of(const CLI::App& app, const Option& option) {
  Words values = app.get_option(std::string(option.name))->results();
  if (option.choices.empty()) return values;
  if (values.empty()) values.emplace_back(option.choices.front());
  for (const std::string& value : values) {
    if (std::ranges::count(option.choices, value) > 0) continue;
    throw Error("{} takes one of {}, not '{}'{}", option.name, join(as_words(option.choices), ", "), value,
                suggestion(value, option.choices));
  }
  return values;
}

int run(const Command& command, Words words) {
  CLI::App app(std::string(command.summary), formatted("tcwatch {}", command.name));
  app.set_help_flag("-h,--help", std::string(kHelp.help));
  for (const Option& option : command.options) declare(app, option);
  app.footer(examples_text(command.examples));
  const Words rest = take_rest(words, command);
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    write_output("", app.help());
    return kFine;
  } catch (const CLI::ParseError& error) {
    throw Error("{}\nUsage: {}\nSee `tcwatch {} --help`.", error.what(), command.synopsis(), command.name);
  }
  Arguments arguments;
  for (const Option& option : command.options) {
    arguments.set(option.name, option.arity == Arity::rest ? rest : values_of(app, option));
  }
  return command.run(arguments);
}

std::string overview() {
  std::string text = formatted("{}.\n\nUsage: tcwatch COMMAND [OPTIONS]\n\nCommands:\n", kPurpose);
  std::vector<std::string_view> examples;
  for (const Command& command : commands()) {
    text += formatted("  {:<17}{}\n", command.name, command.summary);
    if (!command.examples.empty()) examples.push_back(command.examples.front());
  }
  text += "\nOptions:\n";
  for (const Option& option : global_options()) text += formatted("  {:<17}{}\n", option.name, option.help);
  return text + formatted("\n{}\n\n`tcwatch COMMAND --help` describes a command.\n", examples_text(examples));
}

const Command& command_named(std::string_view name) {
  const auto found = std::ranges::find(commands(), name, &Command::name);
  if (found != commands().end()) return *found;
  std::vector<std::string_view> known;
  for (const Command& command : commands()) known.push_back(command.name);
  for (const Option& option : global_options()) known.push_back(option.name);
  throw Error("there is no {} {}{}\nSee `tcwatch --help`.", name.starts_with('-') ? "option" : "command",
              name, suggestion(name, known));
}

int print(std::string_view text) {
  write_output("", text);
  return kFine;
}

}  // namespace

int dispatch(int argc, char** argv) {
  if (argc < 2) {
    write_all(STDERR_FILENO, overview());
    return kBadInput;
  }
  const std::string_view first = argv[1];
  if (first == "help" && argc > 2) return run(command_named(argv[2]), {"--help"});
  if (first == "help" || first == kHelp.name || first == kHelp.short_name) return print(overview());
  if (first == "--version") return print(formatted("tcwatch {}\n", version()));
  if (first == "--print-preload") return print(formatted("{}/{}\n", library_folder(), kShimName));
  return run(command_named(first), Words(argv + 2, argv + argc));
}

}  // namespace tcwatch::cli
