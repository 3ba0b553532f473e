#include "report/render/html/html_report.hpp"

#include "base/format.hpp"
#include "report/render/html/page_data.hpp"
#include "report/render/markup/markup.hpp"

namespace tcwatch {
namespace {

constexpr std::string_view kPage =
#include "page.inc"
    ;
constexpr std::string_view kSummarySlot = "{{summary}}";
constexpr std::string_view kReportSlot = "{{report}}";

// For viewers that run no scripts, as ticket systems' previews do.
std::string plain_summary(const Report& report) {
  std::string text = xml_text(report.summary.headline) + "\n\n";
  if (report.predicted()) text += "This is a prediction from a dry run.\n\n";
  for (const Finding& finding : report.findings) {
    if (!finding.is_prominent()) continue;
    text += formatted("{}: {}\nFix: {}\nRisk: {}\n\n", name_of(finding.cause), xml_text(finding.message),
                      xml_text(finding.fix), xml_text(finding.risk));
  }
  return text + "The rest of this report needs JavaScript: save the file and open it in a browser.";
}

// Only a '<' can end a script element, and in JSON it can only be inside a string.
void append_as_script(std::string& page, std::string_view json) {
  for (auto next = json.find('<'); next != std::string_view::npos; next = json.find('<')) {
    page.append(json.substr(0, next)).append("\\u003c");
    json.remove_prefix(next + 1);
  }
  page.append(json);
}

}  // namespace

std::string html_report(const Report& report) {
  const std::size_t summary_at = kPage.find(kSummarySlot);
  const std::size_t summary_end = summary_at + kSummarySlot.size();
  const std::size_t report_at = kPage.find(kReportSlot);
  std::string page(kPage.substr(0, summary_at));
  page.append(plain_summary(report)).append(kPage.substr(summary_end, report_at - summary_end));
  append_as_script(page, page_data(report));
  page.append(kPage.substr(report_at + kReportSlot.size()));
  return page;
}

}  // namespace tcwatch
