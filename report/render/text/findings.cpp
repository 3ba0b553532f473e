#include <algorithm>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "report/model/describe.hpp"
#include "report/names/kernel_name.hpp"
#include "report/render/text/sections.hpp"

namespace tcwatch::text {
namespace {

// Findings are shown in full while they fit in this many lines, and the next few in one line each.
constexpr std::ptrdiff_t kLinesInFull = 28;
constexpr std::size_t kMostOnOneScreen = 4;

std::string cost_text(const Finding& finding, const Ledger& ledger) {
  std::vector<std::string> parts;
  if (finding.share) parts.push_back(ledger.share_text(*finding.share));
  if (finding.estimated_time_ns)
    parts.push_back(duration_text(static_cast<double>(*finding.estimated_time_ns)));
  if (finding.estimated_time_ns && finding.flops_per_second)
    parts.back() += formatted(" at {}/s", flops_text(*finding.flops_per_second));
  if (finding.calls > 0) parts.push_back(counted(finding.calls, "call"));
  return parts.empty() ? "cost not known" : join(parts, ", ");
}

std::string heading(const Page& page, const Finding& finding, std::size_t number, bool with_subject) {
  const std::string subject =
      with_subject && !finding.subject.empty() ? " " + printable(finding.subject) : "";
  return formatted("{}. {} ({}): {}\n", number,
                   page.style.paint(Ink::bold, formatted("{}{}", name_of(finding.cause), subject)),
                   page.style.paint(ink_of(finding.verdict), name_of(finding.verdict)),
                   cost_text(finding, page.report.ledger));
}

std::string and_more(std::size_t count) {
  return count > 1 ? formatted(" (+{} more)", count - 1) : "";
}

std::string places(const Page& page, const Finding& finding) {
  std::string text = finding.layers.empty()
                         ? ""
                         : page.paragraph("   Layer ", layers_text(finding.layers, page.everything ? 20 : 3));
  const auto& sites = finding.call_sites;
  for (std::size_t i = 0; i < (page.everything ? sites.size() : std::min<std::size_t>(sites.size(), 1));
       ++i) {
    // Never cut: the path must stay usable.
    text += formatted("   {:6}{}{}\n", i == 0 ? "Where" : "", printable(page.describe(sites[i])),
                      page.everything ? "" : and_more(sites.size()));
  }
  const auto& ops = page.report.ops;
  const auto op = finding.ops.empty() ? ops.end() : std::ranges::find(ops, finding.ops.front(), &Op::id);
  if (op == ops.end()) return text;
  text += page.line("   What  ", page.describe(*op) + and_more(finding.ops.size()));
  if (op->kind == OpKind::kernel || op->kernels.empty()) return text;
  return text + page.line("         on ", short_kernel_name(main_kernel_name(*op), page.style.width));
}

// The findings that do not fit, counted by cause: thirty small ones can be one large habit.
std::string left_out(const Page& page, std::size_t shown) {
  const auto rest = std::span(page.report.findings).subspan(shown);
  std::vector<std::string> parts;
  for (const Cause cause : kEnumValues<Cause>) {
    const auto count = std::ranges::count(rest, cause, &Finding::cause);
    if (count > 0) parts.push_back(formatted("{} {}", count, name_of(cause)));
  }
  const std::string_view label = shown > 0 ? "Smaller findings" : "Findings not worth acting on";
  return parts.empty() ? "" : formatted("{}: {}. ", label, join(parts, ", "));
}

std::string gain(const Page& page, const Finding& finding) {
  return finding.estimated_saving_ns ? page.line("   Gain  ", gain_text(page.report, finding)) : "";
}

// Never wrapped or indented, so that it can be pasted. The first screen leaves long code to `tcwatch tune`.
std::string code(const Page& page, const Finding& finding) {
  const bool shown =
      finding.snippet && (page.everything || brief_snippet(finding)->code == finding.snippet->code);
  return shown ? "\n" + pasteable(*finding.snippet) : "";
}

std::string invitation(const Page& page) {
  const auto& all = page.report.findings;
  const auto first =
      std::ranges::find_if(all, [](const Finding& one) { return one.actionable && one.remedy; });
  if (first == all.end()) return "";
  return formatted("\nTry it without editing anything:  {}\n",
                   printable(tune_command(first->remedy->precision, page.style.job)));
}

std::string in_full(const Page& page, const Finding& finding, std::size_t number) {
  std::string text = heading(page, finding, number, false) + page.paragraph("   ", finding.message) +
                     places(page, finding) + page.paragraph("   Fix   ", finding.fix) +
                     page.paragraph("   Risk  ", finding.risk);
  text += gain(page, finding);
  if (page.everything)
    text += page.line("   Id    ", finding.id + (finding.actionable ? "" : " (not actionable)"));
  return text + code(page, finding);
}

}  // namespace

std::string findings(const Page& page) {
  std::string text;
  std::size_t shown = 0;
  bool room = true;
  for (const Finding& finding : page.report.findings) {
    if (!page.everything && (!finding.is_prominent() || shown == kMostOnOneScreen)) break;
    const std::string longer = text + (shown > 0 ? "\n" : "") + in_full(page, finding, shown + 1);
    const bool had_room = std::exchange(
        room, page.everything || shown == 0 || (room && std::ranges::count(longer, '\n') <= kLinesInFull));
    if (room) text = longer;
    if (!room) text += (had_room ? "\n" : "") + heading(page, finding, shown + 1, true) + gain(page, finding);
    ++shown;
  }
  if (shown == page.report.findings.size() && room) return text + invitation(page);
  const std::string hint = left_out(page, shown) + "`tcwatch report --all` gives each finding in full.";
  return text + page.style.paint(Ink::faint, page.paragraph("", hint)) + invitation(page);
}

}  // namespace tcwatch::text
