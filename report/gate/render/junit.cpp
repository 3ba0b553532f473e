// JUnit XML, as GitLab and Jenkins read it: a test case needs a class and a name that no other has, and
// GitLab shows an element's text but not its message.
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/gate/render/formats.hpp"
#include "report/gate/render/wording.hpp"
#include "report/render/markup/markup.hpp"

namespace tcwatch::gate {
namespace {

class Suite {
 public:
  // `element` is "failure", "error" or "skipped", or empty for a case that passes.
  void add(std::string_view group, std::string_view name, const std::string& element,
           std::string_view message, std::string_view text, const std::optional<Location>& place = {}) {
    ++tests_;
    ++counts_[element];
    cases_ += formatted(R"(    <testcase classname="tcwatch.{}" name="{}" time="0")", group, xml_text(name));
    if (place) cases_ += formatted(R"( file="{}" line="{}")", xml_text(place->path), place->line);
    std::vector<std::string> lines;
    for (const auto line : split(text, '\n')) lines.push_back(xml_text(line));
    const std::string tag = element.empty() ? "system-out" : element;
    const std::string summary = element.empty() ? "" : formatted(R"( message="{}")", xml_text(message));
    cases_ += formatted(">\n      <{0}{1}>{2}</{0}>\n    </testcase>\n", tag, summary, join(lines, "\n"));
  }

  std::string document() {
    const std::string totals = formatted(R"(name="tcwatch" tests="{}" failures="{}" errors="{}" time="0")",
                                         tests_, counts_["failure"], counts_["error"]);
    return formatted(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<testsuites {0}>\n  <testsuite {0} skipped=\"{1}\">\n{2}  </testsuite>\n</testsuites>\n",
        totals, counts_["skipped"], cases_);
  }

 private:
  std::string cases_;
  int tests_ = 0;
  std::map<std::string, int> counts_;
};

std::string element_for(Status status) {
  if (status == Status::fails) return "failure";
  return status == Status::suppressed || status == Status::known ? "skipped" : "";
}

}  // namespace

std::string check_junit(const CheckResult& result, const SourceTree& tree) {
  Suite suite;
  for (const CheckedFinding& checked : result.findings) {
    suite.add(name_of(checked.finding->cause), checked.finding->id, element_for(checked.status),
              title_of(checked, result), explanation_of(checked, result), tree.locate(checked.sites));
  }
  for (const BudgetUse& budget : result.budgets) {
    const std::string text = printable(budget.text);
    suite.add("budget", budget.name, budget.exceeded ? "failure" : "", text, text);
  }
  // Always present, so that a clean run is a passing test rather than an empty file.
  std::vector<std::string> lines{result.headline};
  if (!result.outlook.empty()) lines.push_back(result.outlook);
  lines.insert(lines.end(), result.blockers.begin(), result.blockers.end());
  lines.insert(lines.end(), result.warnings.begin(), result.warnings.end());
  suite.add("run", "enough was observed", result.blockers.empty() ? "" : "error", join(result.blockers, " "),
            join(lines, "\n"));
  return suite.document();
}

}  // namespace tcwatch::gate
