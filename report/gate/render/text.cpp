#include "base/text.hpp"
#include "report/gate/render/formats.hpp"
#include "report/gate/render/wording.hpp"
#include "report/model/describe.hpp"

namespace tcwatch::gate {
namespace {

constexpr std::size_t kMostOfOneStatus = 10;
constexpr EnumArray<Outcome, Ink> kOutcomeInk{{Ink::green, Ink::red, Ink::yellow}};

std::string paragraph(std::string_view lead, std::string_view text, const TextStyle& style) {
  return wrapped(lead, printable(text), style.width);
}

std::string failure_text(const CheckedFinding& checked, const CheckResult& result, const TextStyle& style) {
  std::string out = formatted("\n{} {}\n", style.paint(Ink::red, "FAIL"),
                              style.paint(Ink::bold, printable(title_of(checked, result))));
  out += paragraph("     ", checked.finding->message, style);
  for (const auto& [label, detail] : details_of(checked))
    out += paragraph(formatted("     {:<7}", label), detail, style);
  const auto snippet = brief_snippet(*checked.finding);
  return snippet ? out + "\n" + pasteable(*snippet) : out;
}

std::string findings_text(Status status, const CheckResult& result, const TextStyle& style) {
  std::string out;
  std::uint64_t count = 0;
  for (const CheckedFinding& checked : result.findings) {
    if (checked.status != status || ++count > kMostOfOneStatus) continue;
    out += status == Status::fails ? failure_text(checked, result, style)
                                   : paragraph("ok   ", title_of(checked, result), style);
  }
  if (count > kMostOfOneStatus) out += formatted("     ... and {} more\n", count - kMostOfOneStatus);
  return out;
}

}  // namespace

std::string check_text(const CheckResult& result, const TextStyle& style) {
  std::string rest;
  for (const BudgetUse& budget : result.budgets) {
    rest += paragraph(budget.exceeded ? "FAIL " : "ok   ", budget.text, style);
    if (budget.exceeded && !budget.sites.empty())
      rest += paragraph("     Where  ", describe(budget.sites.front()), style);
  }
  for (const std::string& blocker : result.blockers) rest += paragraph("???  ", blocker, style);
  for (const Status status : kEnumValues<Status>) {
    if (status != Status::fails) rest += findings_text(status, result, style);
  }
  for (const std::string& warning : result.warnings) rest += paragraph("note ", warning, style);

  std::string out = style.paint(kOutcomeInk[result.outcome], result.headline) + "\n";
  if (!result.outlook.empty()) out += paragraph("", result.outlook, style);
  out += findings_text(Status::fails, result, style);
  if (!rest.empty()) out += "\n" + rest;
  if (!result.findings.empty() && result.findings.front().status == Status::fails) {
    out += formatted("\nTo accept a deliberate case: --suppress 'finding={},reason=WHY'\n",
                     printable(result.findings.front().finding->id));
  }
  return out;
}

}  // namespace tcwatch::gate
