// What was not seen, the signals, and the table of operations.
#include <algorithm>

#include <set>
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/model/describe.hpp"
#include "report/names/kernel_name.hpp"
#include "report/render/rows/size_groups.hpp"
#include "report/render/text/sections.hpp"
#include "report/signals/quantities.hpp"

namespace tcwatch::text {
namespace {

constexpr std::size_t kSuspectsShown = 2;
constexpr std::size_t kWarningsShown = 3;
constexpr std::size_t kSignalsShown = 10;

std::string coverage(const Page& page) {
  const Ledger& ledger = page.report.ledger;
  std::uint64_t unknown = 0;
  double outside = 0;
  for (const Op& op : page.report.ops) {
    if (op.counts() && op.verdict() == Verdict::unknown) ++unknown;
    if (op.kind == OpKind::kernel) outside += op.cost.weight;
  }
  if (!ledger.measured())
    return unknown == 0 ? ""
                        : page.paragraph("Coverage ", counted(unknown, "operation") + " stayed unknown.");
  const auto share = [&](double time) { return percent_text(time / ledger.gpu_ns()); };
  std::vector<std::string> gaps;
  if (const double time = ledger.ns_by_verdict[Verdict::unknown]; time > 0)
    gaps.push_back(share(time) + " stayed unknown");
  if (outside > 0) {
    gaps.push_back(share(outside) + " lay outside matrix calls, and was judged by kernel alone");
  }
  if (ledger.tally.untimed_launches() > 0 && !page.report.sampled())
    gaps.push_back(counted(ledger.tally.untimed_launches(), "launch") + " had no time");
  return gaps.empty() ? "" : page.paragraph("Coverage ", formatted("Of GPU time, {}.", join(gaps, "; ")));
}

// The first `limit` of the lines, and a count of the others.
std::string first_of(const Page& page, const std::vector<std::string>& lines, std::size_t limit,
                     std::string_view noun) {
  const std::size_t shown = page.everything ? lines.size() : std::min(lines.size(), limit);
  std::string text;
  for (std::size_t i = 0; i < shown; ++i) text += lines[i];
  if (shown < lines.size()) text += formatted("         and {}\n", counted(lines.size() - shown, noun));
  return text;
}

std::string signal_line(const Page& page, const Signal& signal) {
  std::string about =
      signal.kernel.empty() ? std::string(name_of(signal.scope)) : short_kernel_name(signal.kernel, 48);
  if (signal.kernel.empty() && signal.device && page.report.devices.size() > 1)
    about += formatted("{} {}", about == "process" ? " on device" : "", *signal.device);
  return page.line("  ", formatted("{:<22} {:>8}  {}, {}", signal_label(signal), signal_value_text(signal),
                                   signal.source, about));
}

// One operation, or all the sizes of one.
struct OperationRow {
  const Op* first;
  double cost = 0;
  std::uint64_t runs = 0;
  std::string what;
};

OperationRow row_of(const Page& page, const std::vector<const Op*>& group) {
  const Op& first = *group.front();
  OperationRow row{&first};
  std::uint64_t failed = 0;
  std::vector<std::string> names;
  for (const Op* op : group) {
    row.cost += op->cost.weight;
    row.runs += op->runs();
    failed += op->failed_calls;
    names.push_back(page.describe(*op));
  }
  row.what = with_size_ranges(names);
  if (const std::size_t sizes = std::set(names.begin(), names.end()).size(); sizes > 1)
    row.what += formatted(" ({} sizes)", sizes);
  if (first.verdict() != Verdict::non_matrix && !first.layers.empty())
    row.what += formatted(" in {}{}", layers_text(first.layers, 2),
                          first.phase == Phase::backward && first.kind == OpKind::gemm ? " (backward)" : "");
  for (const Cause cause : first.judgement->causes) row.what += formatted(", {}", name_of(cause));
  if (!first.counts())
    row.what += formatted(", {} of {}", name_of(first.cost.category), duration_text(first.cost.ns));
  if (failed > 0) row.what += formatted(", {} ({})", counted(failed, "failed call"), first.failure);
  return row;
}

std::vector<OperationRow> operation_rows(const Page& page) {
  std::vector<const Op*> ops;
  ops.reserve(page.report.ops.size());
  for (const Op& op : page.report.ops) ops.push_back(&op);
  std::vector<OperationRow> rows;
  for (const auto& group : groups_by_size(ops)) rows.push_back(row_of(page, group));
  std::ranges::stable_sort(rows, std::greater{}, &OperationRow::cost);
  return rows;
}

std::string triage(const Page& page) {
  std::string text;
  for (const TriageStep& step : page.report.triage) {
    const std::string_view answer = !step.answer ? "  ?    " : *step.answer ? "  yes  " : "  no   ";
    text += page.paragraph(answer, step.question + " " + step.detail);
  }
  return text.empty() ? "" : page.style.paint(Ink::bold, "Triage") + "\n" + text;
}

}  // namespace

std::string blind_spots(const Page& page) {
  std::vector<std::string> suspects;
  for (const Op& op : page.report.ops) {
    if (!op.judgement->suspect || !op.counts()) continue;
    const std::string place = op.call_sites.empty() ? "" : " at " + page.describe(op.call_sites.front());
    suspects.push_back(
        page.paragraph("Suspect  ", page.describe(op) + place + " looks like matrix work on CUDA cores."));
  }
  std::vector<std::string> warnings;
  warnings.reserve(page.report.warnings.size());
  for (const Warning& warning : page.report.warnings)
    warnings.push_back(page.paragraph("Warning  ", warning.message));
  return coverage(page) + first_of(page, suspects, kSuspectsShown, "more suspect") +
         first_of(page, warnings, kWarningsShown, "more warning");
}

std::string signals(const Page& page) {
  const Report& report = page.report;
  // Signals are the point of a counter log. Beside verdicts alone, one line of them is enough.
  const bool from_counters =
      std::ranges::any_of(report.sources, [](auto& s) { return s.kind >= SourceKind::ncu; });
  const bool in_full = page.everything || (from_counters && report.findings.empty());
  std::vector<std::string> lines;
  for (const Signal& signal : report.signals) {
    if (in_full || (from_counters && signal.kernel.empty())) lines.push_back(signal_line(page, signal));
  }
  std::string text = first_of(page, lines, kSignalsShown, "more signal");
  if (text.empty()) return page.everything ? triage(page) : "";
  for (const std::string& note : report.signal_notes) text += page.paragraph("  ", note);
  return page.style.paint(Ink::bold, "Signals") + "\n" + text + (in_full ? triage(page) : "");
}

std::string operations(const Page& page) {
  if (!page.everything || page.report.ops.empty()) return {};
  const Ledger& ledger = page.report.ledger;
  const auto row = [](auto verdict, auto evidence, const auto& cost, auto runs) {
    return formatted("{:<15}{:<13}{:>11}{:>9}  ", verdict, evidence, cost, runs);
  };
  std::string text =
      page.style.paint(Ink::bold, row("Verdict", "Evidence", ledger.weight_title(), "Runs") + "Operation") +
      "\n";
  for (const OperationRow& each : operation_rows(page)) {
    text += row(name_of(each.first->verdict()), name_of(each.first->judgement->evidence),
                ledger.weight_text(each.cost), each.runs) +
            printable(each.what) + "\n";
  }
  return text;
}

}  // namespace tcwatch::text
