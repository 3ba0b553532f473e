#include "report/render/markdown/markdown_report.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "base/format.hpp"
#include "base/sort.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/model/describe.hpp"
#include "report/names/kernel_name.hpp"
#include "report/render/markup/markup.hpp"
#include "report/signals/quantities.hpp"

namespace tcwatch {
namespace {

constexpr std::size_t kMostRows = 10;
constexpr std::size_t kMostSites = 3;
constexpr std::size_t kLongestCell = 80;
constexpr std::size_t kLongestText = 2000;
constexpr std::string_view kNotMeasured = "–";

using Rows = std::vector<std::vector<std::string>>;

std::string text(std::string_view given) {
  return markdown_text(shortened(given, kLongestText));
}

template <class Item>
std::span<const Item> first(const std::vector<Item>& items, std::size_t count = kMostRows) {
  return {items.data(), std::min(items.size(), count)};
}

std::string left_out(std::size_t count, std::string_view noun) {
  if (count <= kMostRows) return "";
  return formatted("The HTML and JSON reports list {}.\n\n",
                   counted(count - kMostRows, formatted("more {}", noun)));
}

std::string heading(const Report& report) {
  const Summary& summary = report.summary;
  std::string out =
      formatted("## tcwatch: {}\n\n**{}**\n\n", name_of(summary.diagnosis), text(summary.headline));
  std::set<std::string> gpus;
  for (const Device& device : report.devices) gpus.insert(text(describe(device)));
  std::vector<std::string> facts(gpus.begin(), gpus.end());
  if (report.sources.size() > 1) facts.push_back(counted(report.sources.size(), "recording"));
  if (summary.calls > 0) facts.push_back(counted(summary.calls, "matrix call"));
  if (summary.failed_calls > 0) facts.push_back(counted(summary.failed_calls, "failed call"));
  if (summary.kernel_launches) facts.push_back(launches_text(summary));
  if (!facts.empty()) out += join(facts, " · ") + "\n\n";
  if (report.predicted()) out += "> A prediction from a dry run: no GPU ran and nothing was timed.\n\n";
  for (const std::string& note : notes_on(report)) out += formatted("> {}\n\n", text(note));
  if (!std::ranges::all_of(report.sources, &Source::complete)) out += "> The recording is incomplete.\n\n";
  for (const Warning& warning : first(report.warnings)) out += formatted("> {}\n\n", text(warning.message));
  return out + left_out(report.warnings.size(), "warning");
}

std::string verdicts(const Ledger& ledger) {
  Rows rows;
  for (const auto& part : ledger.parts())
    rows.push_back({std::string(part.name), part.amount, text(percent_text(part.share))});
  return rows.empty() ? "" : markdown_table({"Part", formatted("{}:", ledger.parts_title()), "Share:"}, rows);
}

// The fence is longer than any run of backticks that a layer's name could put inside.
std::string code_block(const Snippet& snippet) {
  const std::string code = pasteable(snippet);
  std::string fence = "```";
  while (contains(code, fence)) fence += '`';
  return formatted("\n{0}{1}\n{2}{0}\n", fence, name_of(snippet.language), code);
}

std::string finding_text(const Finding& finding, const Report& report) {
  const Ledger& ledger = report.ledger;
  std::string out = formatted("#### {}: {}", name_of(finding.cause), name_of(finding.verdict));
  if (finding.share) out += ", " + text(ledger.share_text(*finding.share));
  out += formatted("\n\n{}\n\n", text(finding.message));
  const auto item = [&out](std::string_view label, std::string_view detail) {
    if (!detail.empty()) out += formatted("- **{}:** {}\n", label, text(detail));
  };
  item("Layer", layers_text(finding.layers, kMostSites));
  for (const CallSite& site : first(finding.call_sites, kMostSites)) item("Where", describe(site));
  if (!finding.fix.empty())
    out += formatted("- **Fix:** {}\n", markdown_prose(shortened(finding.fix, kLongestText)));
  item("Risk", finding.risk);
  if (finding.estimated_saving_ns) item("Saving", gain_text(report, finding));
  item("Id", finding.id);
  if (const auto snippet = brief_snippet(finding)) out += code_block(*snippet);
  return out + "\n";
}

std::string findings(const Report& report) {
  std::string out;
  std::size_t actionable = 0;
  for (const Finding& finding : report.findings) {
    if (finding.is_prominent() && ++actionable <= kMostRows) out += finding_text(finding, report);
  }
  out += left_out(actionable, "finding");
  if (const std::size_t minor = report.findings.size() - actionable; minor > 0) {
    out += formatted("Left out: {}.\n\n", counted(minor, "smaller or secondary finding"));
  }
  return out.empty() ? "" : "### Findings\n\n" + out;
}

std::string operations(const Report& report) {
  const Ledger& ledger = report.ledger;
  std::vector<const Op*> ops;
  for (const Op& op : report.ops) {
    if (op.is_matrix_work()) ops.push_back(&op);
  }
  if (ops.empty()) return "";
  sort_by_key(ops, [](const Op* op) { return -op->cost.weight; });
  Rows rows;
  for (const Op* op : first(ops)) {
    const std::string kernel = short_kernel_name(main_kernel_name(*op), kLongestCell);
    rows.push_back({text(describe(*op, framework_of(report), kernel)), std::string(name_of(op->verdict())),
                    std::string(name_of(op->judgement ? op->judgement->evidence : Evidence::none)),
                    std::to_string(op->runs()), ledger.weight_text(op->cost.weight)});
  }
  return "### Costliest matrix operations\n\n" +
         markdown_table(
             {"Operation", "Verdict", "Evidence", "Calls:", formatted("{}:", ledger.weight_title())}, rows) +
         left_out(ops.size(), "operation");
}

std::string signals(const Report& report) {
  Rows rows;
  for (const Signal& signal : report.signals) {
    if (!signal.kernel.empty()) continue;
    const bool placed = signal.device && *signal.device < report.devices.size();
    rows.push_back({text(signal_label(signal)), text(signal_value_text(signal)),
                    placed ? formatted("{}", *signal.device) : std::string(kNotMeasured),
                    text(formatted("{}, {}", signal.source, name_of(signal.scope)))});
  }
  const std::size_t all = rows.size();
  rows.resize(std::min(all, kMostRows));
  std::string out =
      rows.empty() ? "" : markdown_table({"Signal", "Value:", "Device:", "Source and scope"}, rows);
  out += left_out(all, "signal");
  for (const std::string& note : first(report.signal_notes)) out += text(note) + "\n\n";
  return out.empty() ? "" : "### Signals\n\n" + out;
}

std::string triage(const Report& report) {
  Rows rows;
  for (const TriageStep& step : first(report.triage)) {
    rows.push_back({text(step.question),
                    !step.answer   ? "not known"
                    : *step.answer ? "yes"
                                   : "no",
                    text(step.detail)});
  }
  return rows.empty() ? "" : "### Triage\n\n" + markdown_table({"Question", "Answer", "Why"}, rows);
}

}  // namespace

std::string markdown_report(const Report& report) {
  return heading(report) + verdicts(report.ledger) + findings(report) + operations(report) + signals(report) +
         triage(report);
}

}  // namespace tcwatch
