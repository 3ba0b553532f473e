// template.py is a whole Python module, with blocks that end at `# end`. One under `# if NAME` is kept where
// it is needed, and one under `# insert NAME` is replaced. Text from the report enters only as string
// literals.
#include "report/repro/script.hpp"

#include <cmath>
#include <map>

#include "base/format.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/advice/source.hpp"
#include "report/model/describe.hpp"
#include "report/repro/cases.hpp"
#include "report/repro/tensor.hpp"

namespace tcwatch::repro {
namespace {

constexpr std::string_view kTemplate =
#include "repro_template.inc"
    ;
constexpr std::size_t kTextWidth = 100;
constexpr double kFlopsOfRestProduct = 2.0 * 2048 * 2048 * 2048;

// By name: what to insert, or nothing for a block that is kept.
using Blocks = std::map<std::string, std::string, std::less<>>;

std::string filled_template(const Blocks& blocks) {
  std::string script;
  bool skipping = false;
  for (const std::string_view line : split(trim(kTemplate), '\n')) {
    const std::string_view words = trim(line);
    const bool inserts = words.starts_with("# insert ");
    if (inserts || words.starts_with("# if ")) {
      const auto block = blocks.find(words.substr(words.rfind(' ') + 1));
      skipping = inserts || block == blocks.end();
      if (inserts && block != blocks.end()) script += block->second;
    } else if (words == "# end") {
      skipping = false;
    } else if (!skipping) {
      script += formatted("{}\n", line);
    }
  }
  return script;
}

// Adjacent literals, one for each line of the paragraphs.
std::string text_code(const std::vector<std::string>& paragraphs, std::string_view indent) {
  std::string text;
  for (const std::string& paragraph : paragraphs) {
    if (!paragraph.empty()) text += wrapped("", printable(paragraph), kTextWidth - indent.size());
  }
  const auto lines = split(trim(text), '\n');
  std::vector<std::string> literals;
  literals.reserve(lines.size());
  for (const std::string_view& line : lines) {
    literals.push_back(causes::python_string(formatted("{}{}", line, &line == &lines.back() ? "" : "\n")));
  }
  return formatted("{}{}", indent, join(literals, formatted("\n{}", indent)));
}

std::string call_code(const Call& call) {
  return formatted("lambda: {}(\n            {},\n        )", call.function,
                   join(call.arguments, ",\n            "));
}

// The script may be sent to others, so it names the file without its folders.
std::string place_of(const Op& op) {
  if (op.call_sites.empty()) return "";
  CallSite site = op.call_sites.front();
  site.file = std::string(base_name(site.file));
  return "At " + describe(site);
}

std::string case_code(const Case& one) {
  const bool has_fix = one.twins.by_remedy || one.twins.after != one.twins.before;
  const std::string predicted = one.before_ns > 0 && has_fix
                                    ? formatted("{:.2f}x to {:.2f}x", *one.before_ns / one.after_ns.high,
                                                *one.before_ns / one.after_ns.low)
                                    : "not known";
  const std::string name = text_code({one.twins.name, place_of(*one.op), one.twins.assumed,
                                      has_fix ? "" : "The fix changes nothing in this call."},
                                     "        ");
  std::string after = call_code(one.twins.after);
  if (one.twins.by_remedy) after = formatted("lambda: fixed({})", after);
  return formatted(R"(    Case(
{},
        runs={:.0f},
        predicted="{}",
        before={},
        after={},
    ),
)",
                   name, std::ceil(one.runs), predicted, call_code(one.twins.before),
                   has_fix ? after : "None");
}

std::string finding_code(const Report& report, const Finding& finding, const Selection& selection) {
  const std::string coverage =
      formatted("This rebuilds {} of its {}{}.", selection.covered, counted(finding.ops.size(), "operation"),
                selection.left_out_why.empty() ? "" : "; some cannot be, since " + selection.left_out_why);
  const Device& device = report.devices.at(selection.cases.front().op->device);
  return text_code({formatted("{}: {}", finding.id, finding.message),
                    selection.covered < finding.ops.size() ? coverage : "",
                    formatted("It was {} {}, and the predictions are for that GPU.",
                              report.predicted() ? "predicted for" : "seen on", describe(device))},
                   "    ");
}

}  // namespace

std::string script_of(const Report& report, const Finding& finding) {
  const Selection selection = select_cases(report, finding);
  Blocks blocks;
  std::string cases;
  for (const Case& one : selection.cases) {
    cases += case_code(one);
    blocks.try_emplace(one.twins.before.function);
  }
  blocks["cases"] =
      formatted("FINDING = (\n{}\n)\nCASES = [\n{}]\n", finding_code(report, finding, selection), cases);
  if (selection.cases.front().twins.by_remedy) {
    const std::string code =
        formatted("REPLACED = CONVOLUTIONS + ATTENTION\n\n\ndef apply_fix() -> None:\n    {}\n\n\n",
                  finding.remedy->call);
    blocks["source"] = causes::definitions_for(code) + code;
    blocks.try_emplace("fixed");
  }
  if (selection.tf32_overridden) blocks.try_emplace("overridden");
  if (const auto& rest = selection.rest) {
    blocks.try_emplace("product");
    blocks["rest"] = formatted("REST_OF_JOB = ({}, {:.0f})\n\n\n", torch_type(rest->type),
                               std::ceil(rest->flops / kFlopsOfRestProduct));
  }
  return filled_template(blocks);
}

}  // namespace tcwatch::repro
