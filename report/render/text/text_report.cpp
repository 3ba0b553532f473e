#include "report/render/text/text_report.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "report/model/describe.hpp"
#include "report/names/kernel_name.hpp"
#include "report/render/text/sections.hpp"

namespace tcwatch {

std::string text::Page::paragraph(std::string_view lead, std::string_view text) const {
  return wrapped(lead, printable(text), style.width);
}

std::string text::Page::line(std::string_view lead, std::string_view text) const {
  return formatted("{}{}\n", lead,
                   shortened(printable(text), style.width - std::min(style.width, lead.size())));
}

std::string text::Page::describe(const Op& op) const {
  const bool lone = op.kind == OpKind::kernel;
  return tcwatch::describe(op, framework_of(report), lone ? short_kernel_name(main_kernel_name(op), 72) : "");
}

std::string text::Page::describe(CallSite site) const {
  if (site.file.starts_with(style.folder)) site.file.erase(0, style.folder.size());
  return tcwatch::describe(site);
}

std::string text_report(const Report& report, const TextStyle& style, bool everything) {
  const text::Page page{report, style, everything};
  std::vector<std::string> sections;
  for (const auto section :
       {text::overview, text::findings, text::blind_spots, text::signals, text::operations}) {
    if (std::string part = section(page); !part.empty()) sections.push_back(std::move(part));
  }
  return join(sections, "\n");
}

std::string brief_report(const Report& report, const std::string& report_path) {
  constexpr std::size_t kFindingsShown = 2;
  std::vector<std::string> lines{
      formatted("{}: {}", name_of(report.summary.diagnosis), report.summary.headline)};
  for (const Finding& finding : report.findings) {
    if (!finding.is_prominent() || lines.size() > kFindingsShown) break;
    const std::string place = finding.call_sites.empty() ? "" : " at " + describe(finding.call_sites.front());
    lines.push_back(formatted("  {}{}: {}", name_of(finding.cause), place, finding.fix));
  }
  const std::string warned =
      report.warnings.empty() ? "" : ", with " + counted(report.warnings.size(), "warning");
  lines.push_back(formatted("report in {}{}", report_path, warned));
  std::string text;
  for (const std::string& line : lines) text += formatted("tcwatch: {}\n", printable(line));
  return text;
}

}  // namespace tcwatch
