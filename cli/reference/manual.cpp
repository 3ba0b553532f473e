// The manual page, from the table of commands.
#include <array>

#include "base/format.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"
#include "cli/terminal.hpp"

namespace tcwatch::cli {
namespace {

using Term = std::pair<std::string_view, std::string_view>;

constexpr std::array kVariables{
    Term{"TCWATCH_LABELS", "KEY=VALUE,... to say whose run it is, as --label does"},
    Term{"TCWATCH_OUTPUT", "The folder for captures and reports (default: tcwatch-out)"},
    Term{"TCWATCH_QUIET", "1 leaves out the summary on standard error"},
    Term{"TCWATCH_TRACE",
         "sampled (default: times kernels in windows), full (times all), kernels (no GPU timing), calls "
         "(leaves CUPTI to another profiler) or off"},
    Term{"TCWATCH_NVTX", "1 makes NVTX ranges regions, and adds them to call sites"},
    Term{
        "TCWATCH_OPERATORS",
        "1 takes the sizes of fused attention, grouped and Triton products from PyTorch, under `tcwatch run` "
        "(default: 1 in a dry run, else 0)"},
    Term{"TCWATCH_RUN_ID", "Joins processes that are started one by one into one run"},
    Term{"NO_COLOR", "Turns colour off"},
};

constexpr std::array kExitCodes{
    Term{"0", "Fine"},
    Term{"1", "A check failed"},
    Term{"2", "Bad usage or input"},
    Term{"3", "Inconclusive"},
};

std::string roff(std::string_view text) {
  std::string result = "\\&";  // a line must not start with a dot or a quote
  for (const char letter : text) {
    if (letter == '-' || letter == '\\') result += '\\';
    result += letter == '\\' ? 'e' : letter;
  }
  return result;
}

std::string item(std::string_view term, std::string_view meaning) {
  return formatted(".TP\n\\fB{}\\fR\n{}.\n", roff(term), roff(meaning));
}

std::string items(const std::vector<Option>& options) {
  std::string text;
  for (const Option& option : options) text += item(option.usage(), option.help);
  return text;
}

std::string section_of(const Command& command) {
  std::string text = formatted(".SS {}\n{}.\n", roff(command.synopsis()), roff(command.summary));
  text += items(command.options) + ".PP\nExamples:\n.RS\n";
  for (const auto example : command.examples) text += roff(example) + "\n.br\n";
  return text + ".RE\n";
}

int print_manual(const Arguments& /*arguments*/) {
  std::string page = formatted(R"(.TH TCWATCH 1 "" "tcwatch {}"
.nh
.ad l
.SH NAME
tcwatch \- {}
.SH SYNOPSIS
\fBtcwatch\fR \fICOMMAND\fR [\fIOPTIONS\fR]
.br
\fBLD_PRELOAD=$(tcwatch \-\-print\-preload)\fR \fIPROGRAM\fR
.SH DESCRIPTION
tcwatch records a job's cuBLAS, cuBLASLt and cuDNN calls and the kernels that they launch, and judges each
operation. It also reads profiler traces, and predicts the verdicts for a GPU that you do not have.
.SH OPTIONS
{}.SH COMMANDS
)",
                               version(), kPurpose, items(global_options()));
  for (const Command& command : commands()) page += section_of(command);
  page += ".SH ENVIRONMENT\n";
  for (const auto& [name, meaning] : kVariables) page += item(name, meaning);
  page += ".SH EXIT STATUS\n\\fBtcwatch run\\fR exits as its command did. The other commands exit with:\n";
  for (const auto& [code, meaning] : kExitCodes) page += item(code, meaning);
  write_output("", page);
  return kFine;
}

const Registration kManual({
    .name = "manual",
    .position = 91,
    .summary = "Print the manual page",
    .examples = {"tcwatch manual | man -l -"},
    .run = print_manual,
});

}  // namespace
}  // namespace tcwatch::cli
