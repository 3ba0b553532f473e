#include "cli/parser.hpp"

#include <getopt.h>
#include <unistd.h>

#include <algorithm>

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

int print(std::string_view text) {
  write_output("", text);
  return kFine;
}

std::string examples_text(const std::vector<std::string_view>& examples) {
  return "Examples:\n  " + join(as_words(examples), "\n  ");
}

std::string help_text(const Command& command) {
  constexpr std::size_t kColumn = 30;
  std::string positional;
  std::string named;
  for (const Option& option : command.options_and_help()) {
    std::string term = "  " + option.usage();
    if (term.size() >= kColumn) term += '\n' + std::string(kColumn, ' ');
    (option.is_positional() ? positional : named) += formatted("{:<{}}{}\n", term, kColumn, option.help);
  }
  if (!positional.empty()) positional = formatted("Arguments:\n{}\n", positional);
  return formatted("{}\nUsage: {}\n\n{}Options:\n{}\n{}\n", command.summary, command.synopsis(), positional,
                   named, examples_text(command.examples));
}

Error misuse(const Command& command, std::string_view problem) {
  return Error("{}\nUsage: {}\nSee `tcwatch {} --help`.", problem, command.synopsis(), command.name);
}

// The option that `word` spells in full. An abbreviation is refused, or a new option could break a script.
const Option& option_in(std::string_view word, const Command& command) {
  const auto typed = word.substr(0, word.find('='));
  const auto name = word.starts_with("--") ? typed : word.substr(0, 2);
  if (name == kHelp.name || name == kHelp.short_name) return kHelp;
  std::vector<std::string_view> known{kHelp.name};
  for (const Option& option : command.options) {
    if (name == option.name || name == option.short_name) return option;
    if (!option.is_positional()) known.push_back(option.name);
  }
  throw Error("{} has no option {}{}\nSee `tcwatch {} --help`.", command.name, typed,
              suggestion(typed, known), command.name);
}

// Of the option that getopt has just read.
void take_value(const Option& option, bool is_missing, char** argv, Arguments& arguments) {
  const bool is_flag = option.arity == Arity::flag;
  if (!is_flag && (is_missing || (optarg == argv[optind - 1] && std::string_view(optarg) == "--")))
    throw Error("{} needs a value: {}", option.name, option.value_text());
  if (is_flag && optarg != nullptr)
    throw Error("{} takes no value: give it alone, or leave it out", option.name);
  arguments.add(option.name, is_flag ? "" : optarg);
}

// Takes the named options, and returns the positional arguments. argv[0] is the command's name.
Words take_options(const Command& command, int argc, char** argv, Arguments& arguments) {
  std::string letters = "-:";  // return each positional argument in its place, and print no errors
  std::vector<::option> long_forms;
  bool has_rest = false;
  for (const Option& option : command.options_and_help()) {
    has_rest |= option.arity == Arity::rest;
    if (option.is_positional()) continue;
    const bool is_flag = option.arity == Arity::flag;
    long_forms.push_back({&option.name[2], is_flag ? optional_argument : required_argument});  // of a literal
    if (!option.short_name.empty()) letters += formatted("{}{}", option.short_name[1], is_flag ? "" : ":");
  }
  long_forms.emplace_back();

  constexpr int kPositional = 1;
  Words positional;
  while (!has_rest || positional.empty()) {
    const char* word = argv[optind];
    const int found = getopt_long(argc, argv, letters.c_str(), long_forms.data(), nullptr);
    if (found == -1) break;
    if (found == kPositional) {
      positional.emplace_back(word);
      continue;
    }
    take_value(option_in(word, command), found == ':', argv, arguments);
  }
  positional.insert(positional.end(), argv + optind, argv + argc);
  return positional;
}

void take_positional(const Command& command, const Words& words, Arguments& arguments) {
  auto word = words.begin();
  for (const Option& option : command.options) {
    if (!option.is_positional()) continue;
    if (word == words.end() && !option.optional)
      throw misuse(command, formatted("{} is required", option.name));
    while (word != words.end() && (option.arity != Arity::one || !arguments.has(option.name))) {
      arguments.add(option.name, *word++);
    }
  }
  if (word != words.end()) throw misuse(command, formatted("'{}' is one argument too many", *word));
}

void check_values(const Command& command, const Option& option, Arguments& arguments) {
  if (option.arity == Arity::one && arguments.list(option.name).size() > 1) {
    throw misuse(command, formatted("{} can be given only once", option.name));
  }
  if (option.choices.empty()) return;
  if (!arguments.has(option.name)) arguments.add(option.name, std::string(option.choices.front()));
  for (const std::string& value : arguments.list(option.name)) {
    if (std::ranges::count(option.choices, value) > 0) continue;
    throw Error("{} takes one of {}, not '{}'{}", option.name, join(as_words(option.choices), ", "), value,
                suggestion(value, option.choices));
  }
}

int run_command(const Command& command, int argc, char** argv) {
  Arguments arguments;
  const Words positional = take_options(command, argc, argv, arguments);
  if (arguments.has(kHelp.name)) return print(help_text(command));
  take_positional(command, positional, arguments);
  for (const Option& option : command.options) check_values(command, option, arguments);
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

}  // namespace

int dispatch(int argc, char** argv) {
  if (argc < 2) {
    write_all(STDERR_FILENO, overview());
    return kBadInput;
  }
  const std::string_view first = argv[1];
  if (first == "help" && argc > 2) return print(help_text(command_named(argv[2])));
  if (first == "help" || first == kHelp.name || first == kHelp.short_name) return print(overview());
  if (first == "--version") return print(formatted("tcwatch {}\n", version()));
  if (first == "--print-preload") return print(formatted("{}/{}\n", library_folder(), kShimName));
  return run_command(command_named(first), argc - 1, argv + 1);
}

}  // namespace tcwatch::cli
