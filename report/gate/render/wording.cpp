#include "report/gate/render/wording.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/model/describe.hpp"

namespace tcwatch::gate {
namespace {

constexpr std::size_t kMostSitesShown = 3;

constexpr EnumArray<Status, std::string_view> kStatusText{{"", "within the budget", "in the baseline",
                                                           "suppressed", "behind another cause",
                                                           "not worth acting on", "advice only"}};

std::string size_and_status(const CheckedFinding& checked, const CheckResult& result) {
  std::vector<std::string> parts{std::string(name_of(checked.finding->verdict))};
  if (checked.share) parts.push_back(formatted("{} of {}", percent_text(*checked.share), result.unit));
  if (checked.status != Status::fails) parts.emplace_back(kStatusText[checked.status]);
  if (checked.why.empty()) return join(parts, ", ");
  return formatted("{} ({})", join(parts, ", "), checked.why);
}

}  // namespace

std::string title_of(const CheckedFinding& checked, const CheckResult& result) {
  return formatted("{}: {}", name_of(checked.finding->cause), size_and_status(checked, result));
}

std::vector<std::pair<std::string_view, std::string>> details_of(const CheckedFinding& checked) {
  const Finding& finding = *checked.finding;
  std::vector<std::pair<std::string_view, std::string>> details;
  if (!finding.layers.empty()) details.emplace_back("Layer", layers_text(finding.layers, kMostSitesShown));
  for (std::size_t i = 0; i < std::min(checked.sites.size(), kMostSitesShown); ++i) {
    details.emplace_back("Where", describe(checked.sites[i]));
  }
  if (!finding.fix.empty()) details.emplace_back("Fix", finding.fix);
  if (!finding.risk.empty()) details.emplace_back("Risk", finding.risk);
  if (finding.estimated_saving_ns)
    details.emplace_back("Saving", time_text(*finding.estimated_saving_ns) + ", an estimate");
  details.emplace_back("Id", finding.id);
  return details;
}

std::string explanation_of(const CheckedFinding& checked, const CheckResult& result) {
  std::string text = printable(checked.finding->message);
  text += formatted("\n{}: {}", result.predicted ? "Predicted by a dry run" : "Verdict",
                    printable(size_and_status(checked, result)));
  for (const auto& [label, detail] : details_of(checked))
    text += formatted("\n{}: {}", label, printable(detail));
  const auto snippet = brief_snippet(*checked.finding);
  return snippet ? formatted("{}\n\n{}", text, trim(pasteable(*snippet))) : text;
}

}  // namespace tcwatch::gate
