// SARIF 2.1.0, with the properties that GitHub's code scanning requires.
#include <algorithm>
#include <cctype>
#include <map>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "report/gate/render/formats.hpp"
#include "report/gate/render/wording.hpp"

namespace tcwatch::gate {
namespace {

std::string uri_of(std::string_view path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = std::isalnum(byte) != 0 || contains("/-._~", {&letter, 1});
    uri += plain ? std::string(1, letter) : formatted("%{:02X}", static_cast<unsigned>(byte));
  }
  return uri;
}

// In a message, [text](target) is a link and {0} a placeholder. Other brackets and braces are safe as they
// are.
Json message(std::string_view text) {
  const bool has_link = contains(text, "](");
  const bool has_placeholder = std::ranges::adjacent_find(text, [](char brace, char next) {
                                 return brace == '{' && next >= '0' && next <= '9';
                               }) != text.end();
  std::string escaped;
  for (const char letter : text) {
    if (has_link && contains("[]\\", {&letter, 1})) escaped += '\\';
    if (has_placeholder && contains("{}", {&letter, 1})) escaped += letter;
    escaped += letter;
  }
  return {{"text", escaped}};
}

class Log {
 public:
  // A SARIF rule's text is shared by its results, so the fix goes in the result.
  void add(const std::string& rule, std::string_view summary, std::string_view level, std::string_view text,
           const Location& place, const std::string& identity, const Json& properties = {}) {
    const auto [index, is_new] = rule_indices_.try_emplace(rule, rule_indices_.size());
    if (is_new) {
      rules_.push({{"id", rule},
                   {"name", rule},
                   {"shortDescription", message(summary)},
                   {"fullDescription", message(formatted("{}, as found by tcwatch check.", summary))},
                   {"help", message("Each result gives its own fix and risk. See tcwatch's docs/causes.md.")},
                   {"properties", {{"tags", Json::list({"performance"})}}}});
    }
    const Json location = {{"artifactLocation", {{"uri", uri_of(place.path)}}},
                           {"region", {{"startLine", place.line}}}};
    Json result{{"ruleId", rule},
                {"ruleIndex", index->second},
                {"level", level},
                {"message", message(text)},
                {"locations", Json::list({{{"physicalLocation", location}}})},
                {"partialFingerprints", {{"tcwatchFinding/v1", identity}}}};
    if (!properties.is_null()) result.add("properties", properties);
    results_.push(result);
  }

  std::string document(const CheckResult& result) const {
    Json notices = Json::list();
    for (const auto& blocker : result.blockers)
      notices.push({{"level", "error"}, {"message", message(printable(blocker))}});
    for (const auto& warning : result.warnings) {
      notices.push({{"level", "warning"}, {"message", message(printable(warning))}});
    }
    const Json invocation = {{"executionSuccessful", result.outcome != Outcome::inconclusive},
                             {"toolExecutionNotifications", notices}};
    const Json run = {
        {"tool", {{"driver", {{"name", "tcwatch"}, {"semanticVersion", version()}, {"rules", rules_}}}}},
        {"invocations", Json::list({invocation})},
        {"results", results_}};
    const Json log = {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                      {"version", "2.1.0"},
                      {"runs", Json::list({run})}};
    return log.indented() + "\n";
  }

 private:
  std::map<std::string, std::size_t> rule_indices_;
  Json rules_ = Json::list();
  Json results_ = Json::list();
};

}  // namespace

std::string check_sarif(const CheckResult& result, const SourceTree& tree, const std::string& input) {
  const Location nowhere{tree.relative(input), 1};
  Log log;
  // Code scanning opens an alert for every result, so what is suppressed or too small is left out.
  for (const CheckedFinding& checked : result.findings) {
    if (checked.status > Status::known) continue;
    const std::string cause(name_of(checked.finding->cause));
    log.add(cause, formatted("Matrix work is held back from Tensor Cores by {}", cause),
            checked.status == Status::fails ? "error" : "note", explanation_of(checked, result),
            tree.locate(checked.sites).value_or(nowhere), checked.finding->id,
            {{"standing", checked.status}, {"predicted", result.predicted}});
  }
  for (const BudgetUse& budget : result.budgets) {
    if (!budget.exceeded) continue;
    log.add("over_budget", "A budget is exceeded", "error", printable(budget.text),
            tree.locate(budget.sites).value_or(nowhere), formatted("over_budget-{}", budget.name));
  }
  return log.document(result);
}

}  // namespace tcwatch::gate
