#include "report/analysis/findings/findings.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/analysis/findings/ranks.hpp"
#include "report/analysis/findings/root_cause.hpp"
#include "report/analysis/findings/saving.hpp"
#include "report/model/call_sites.hpp"
#include "report/model/identity.hpp"
#include "report/model/layers.hpp"

namespace tcwatch {
namespace {

constexpr std::size_t kMostSitesOfFinding = 16;

// Of GPU time. Matrix time stands in where that is not known, and is about half of it.
constexpr double kLeastSaving = 0.01;
constexpr double kLeastOfMatrixTime = 0.02;
constexpr double kNearlyAll = 0.99;  // of a finding's time, for a rate to stand beside it
constexpr double kTogether = 5;      // small findings of one cause count while they add up to this many bars

// Costs count the operations that this cause holds back now; where it is masked in all, they count those.
void add_costs(Finding& finding, const RootCause& root, const Report& report) {
  const bool all_masked = root.symptoms.front().masked;
  double weight = 0, rated_flops = 0, rated_ns = 0;
  for (const Symptom& symptom : root.symptoms) {
    const Op& op = symptom.facts->op;
    finding.ops.push_back(op.id);
    add_call_sites(finding.call_sites, op, kMostSitesOfFinding);
    if (symptom.masked && !all_masked) continue;
    if (op.verdict() == Verdict::missed) finding.verdict = Verdict::missed;
    finding.calls += op.calls;
    accumulate(finding.gpu_time_ns, op.gpu_time_ns());
    accumulate(finding.estimated_time_ns, op.estimated_time_ns());
    accumulate(finding.flops, op.flops());
    weight += op.cost.weight;
    if (const auto rate = op.flops_per_second()) {
      rated_flops += *rate * op.cost.ns;
      rated_ns += op.cost.ns;
    }
  }
  if (rated_ns > 0 && rated_ns >= kNearlyAll * static_cast<double>(*finding.estimated_time_ns))
    finding.flops_per_second = rated_flops / rated_ns;
  if (weight > 0) finding.share = report.ledger.matrix_share(weight);
}

// Costliest first.
std::vector<std::string> layers_of(const RootCause& root) {
  double total = 0;
  for (const Symptom& symptom : root.symptoms) total += symptom.facts->op.cost.weight;
  std::vector<LayerShare> layers;
  for (const Symptom& symptom : root.symptoms) {
    const Op& op = symptom.facts->op;
    add_layers(layers, op.by_layer, total > 0 ? op.cost.weight / total : 0);
  }
  fold_layers(layers);
  return layer_names(layers);
}

void add_advice(Finding& finding, const RootCause& root, const Report& report) {
  const Symptom& main = root.symptoms.front();
  const Op& op = main.facts->op;
  const Source& source = report.sources.at(op.by_source.empty() ? 0 : op.by_source.front().source);
  Advice advice =
      rule_of(root.cause).advise({root, *main.facts, source, report.devices.at(op.device), finding.layers});
  finding.message = std::move(advice.message);
  if (main.masked)
    finding.message += formatted(" It matters once {} is fixed.", name_of(op.judgement->causes[0]));
  if (!finding.ranks.empty()) finding.message += " " + finding.ranks;
  if (finding.estimated_saving_ns && finding.estimated_saving_ns->typical <= 0) {
    finding.fix = "None: no change is predicted to gain anything on this GPU.";
    finding.risk = "None.";
    return;
  }
  finding.action = std::move(advice.action);
  finding.fix = std::move(advice.fix.text);
  finding.snippet = std::move(advice.fix.snippet);
  finding.remedy = std::move(advice.fix.remedy);
  finding.risk = std::move(advice.risk);
  finding.changes = std::move(advice.changes);
}

Finding finding_of(const RootCause& root, const Report& report, const Savings& savings,
                   const WorkingSources& working) {
  const Symptom& main = root.symptoms.front();
  Finding finding{.id = id_of(root.cause, root.subject),
                  .cause = root.cause,
                  .verdict = main.facts->op.verdict(),
                  .subject = root.subject,
                  .actionable = !main.masked && !rule_of(root.cause).is_only_advice(*main.facts)};
  std::set<std::string> former_ids;
  for (const Symptom& symptom : root.symptoms) {
    former_ids.insert(symptom.fault.former_ids.begin(), symptom.fault.former_ids.end());
  }
  former_ids.erase(finding.id);
  finding.former_ids.assign(former_ids.begin(), former_ids.end());
  add_costs(finding, root, report);
  // In whole nanoseconds, as a saved report has them.
  if (const auto saved = savings.of(root))
    finding.estimated_saving_ns =
        Range{std::round(saved->low), std::round(saved->typical), std::round(saved->high)};
  finding.layers = layers_of(root);
  finding.ranks = ranks_note(root, report, working);
  add_advice(finding, root, report);
  return finding;
}

// Of the job's time. A fix that cannot be timed is taken to save half of what its operations cost.
double share_saved(const Finding& finding, const Ledger& ledger) {
  if (finding.estimated_saving_ns && ledger.computing_ns() > 0)
    return finding.estimated_saving_ns->typical / ledger.computing_ns();
  return finding.share.value_or(0) / 2 *
         (ledger.computing_ns() > 0 ? ledger.matrix_ns() / ledger.computing_ns() : 1);
}

// How many times a finding clears the bar for acting on it.
double worth_of(const Finding& finding, const Ledger& ledger) {
  if (finding.estimated_saving_ns && ledger.computing_ns() > 0)
    return share_saved(finding, ledger) /
           (ledger.whole == Whole::gpu_time ? kLeastSaving : kLeastOfMatrixTime);
  // A cost that is not known cannot be shown to be small.
  return finding.share ? *finding.share / actionable_share(ledger) : std::numeric_limits<double>::infinity();
}

// Many findings of one cause may each be small and together large. Then the largest stand for them.
void keep_what_matters(std::vector<Finding>& ranked, const Ledger& ledger) {
  const auto is_small = [&](const Finding& finding) {
    return finding.actionable && worth_of(finding, ledger) < 1;
  };
  EnumArray<Cause, double> unreported{};
  for (const Finding& finding : ranked) {
    if (is_small(finding)) unreported[finding.cause] += worth_of(finding, ledger);
  }
  for (Finding& finding : ranked) {
    if (!is_small(finding)) continue;
    finding.actionable = unreported[finding.cause] >= kTogether;
    unreported[finding.cause] -= worth_of(finding, ledger);
  }
}

}  // namespace

std::vector<Finding> find_root_causes(const Report& report, const RunFacts& facts, bool matrix_heavy) {
  const Ledger& ledger = report.ledger;
  const std::vector<RootCause> roots = root_causes(facts);
  const Savings savings(facts, roots);
  const WorkingSources working = working_sources(report);
  std::vector<Finding> findings;
  for (const RootCause& root : roots) {
    findings.push_back(finding_of(root, report, savings, working));
    findings.back().actionable &= matrix_heavy;
  }
  std::ranges::stable_sort(findings, std::greater{},
                           [&](const Finding& finding) { return share_saved(finding, ledger); });
  keep_what_matters(findings, ledger);
  std::ranges::stable_partition(findings, &Finding::is_prominent);
  std::ranges::stable_partition(findings, &Finding::actionable);
  return findings;
}

std::vector<RouteChange> routes_of(const Report& report, const Finding& finding) {
  const RunFacts facts(report);
  std::vector<RootCause> roots = root_causes(facts);
  const auto root = std::ranges::find(roots, finding.id,
                                      [](const RootCause& one) { return id_of(one.cause, one.subject); });
  if (root == roots.end()) return {};
  for (Symptom& symptom : root->symptoms) symptom.masked = false;
  const Savings savings(facts, roots);
  std::vector<RouteChange> changes;
  for (const Symptom& symptom : root->symptoms) {
    const Facts& f = *symptom.facts;
    if (auto after = savings.fixed_route(f)) changes.push_back({&f.op, *route_of(f), std::move(*after)});
  }
  return changes;
}

}  // namespace tcwatch
