// GitHub Actions' workflow commands.
#include "base/format.hpp"
#include "base/text.hpp"
#include "report/gate/render/formats.hpp"
#include "report/gate/render/wording.hpp"

namespace tcwatch::gate {
namespace {

std::string percent_encoded(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    result += contains(special, {&letter, 1}) ? formatted("%{:02X}", static_cast<int>(letter))
                                              : std::string(1, letter);
  }
  return result;
}

std::string property(std::string_view text) {
  return percent_encoded(printable(text), "%:,");
}

std::string command(std::string_view level, std::string_view title, std::string_view message,
                    const std::optional<Location>& place = {}) {
  const std::string at = place ? formatted("file={},line={},", property(place->path), place->line) : "";
  return formatted("::{} {}title={}::{}\n", level, at, property(formatted("tcwatch: {}", title)),
                   percent_encoded(message, "%\n"));
}

}  // namespace

std::string check_github(const CheckResult& result, const SourceTree& tree) {
  std::string out;
  // GitHub shows ten annotations of a level, so they are kept for what decides the check.
  for (const CheckedFinding& checked : result.findings) {
    if (checked.status != Status::fails && checked.status != Status::within_budget) continue;
    out += command(checked.status == Status::fails ? "error" : "notice", name_of(checked.finding->cause),
                   explanation_of(checked, result), tree.locate(checked.sites));
  }
  for (const BudgetUse& budget : result.budgets) {
    if (budget.exceeded)
      out += command("error", "over budget", printable(budget.text), tree.locate(budget.sites));
  }
  for (const std::string& blocker : result.blockers)
    out += command("error", "inconclusive", printable(blocker));
  for (const std::string& warning : result.warnings) out += command("warning", "check", printable(warning));
  return out + result.headline + "\n";
}

}  // namespace tcwatch::gate
