#include "report/gate/check.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/causes/rule.hpp"
#include "report/diff/comparison.hpp"
#include "report/gate/baseline.hpp"
#include "report/gate/coverage.hpp"
#include "report/gate/slowdown.hpp"
#include "report/model/call_sites.hpp"
#include "report/model/describe.hpp"

namespace tcwatch::gate {
namespace {

constexpr std::size_t kMostSites = 10;
constexpr double kNotableSlowdown = 0.02;

// A finding with the suppressions and the baseline applied.
struct Case {
  const Finding* finding;
  Ops all;
  Ops counted;  // not suppressed
  const Suppression* suppression = nullptr;
  BaselineChange change;
};

// A miss is charged to its main cause: the others would only matter once that one was fixed.
bool is_charged_to(const Finding& finding, const Op& op) {
  if (finding.cause == Cause::far_from_floor) return false;
  if (op.verdict() != Verdict::missed || !op.has(finding.cause)) return true;
  return op.judgement->causes.front() == finding.cause ||
         (finding.actionable && finding.verdict == Verdict::missed);
}

bool is_symptom(const Finding& finding) {
  return rule_of(finding.cause).kind >= CauseKind::symptom;
}

bool is_unmeasured_form(Cause cause, const Op& op) {
  return rule_of(cause).kind == CauseKind::wasteful_form &&
         (op.cost.provenance < Provenance::estimated || !op.flops_per_call());
}

bool rests_on_reasoning(const Case& c) {
  return !c.all.empty() &&
         std::ranges::all_of(c.all, [&](const Op* op) { return is_unmeasured_form(c.finding->cause, *op); });
}

bool is_secondary(const Case& c) {
  const auto answers = [&](const Op* op) { return is_charged_to(*c.finding, *op); };
  return !c.finding->actionable && !c.counted.empty() && std::ranges::none_of(c.counted, answers);
}

std::vector<CallSite> sites_of(const Ops& ops) {
  std::vector<CallSite> sites;
  for (const Op* op : ops) add_call_sites(sites, *op, kMostSites);
  return sites;
}

std::set<std::string> gpu_names(const Report& report) {
  std::set<std::string> names;
  for (const Device& device : report.devices) names.insert(describe(device));
  return names;
}

class Checker {
 public:
  Checker(const Report& report, const Policy& policy, const Report* baseline)
      : policy_(policy), work_(report), used_(policy.suppressions.size()) {
    if (baseline != nullptr) baseline_.emplace(before_.emplace(*baseline), work_);
  }

  CheckResult run() {
    std::vector<Case> cases;
    cases.reserve(work_.report().findings.size());
    for (const Finding& finding : work_.report().findings) cases.push_back(weigh(finding));
    total_budgets();
    if (before_) weigh_slowdown();
    for (const Case& each : cases) result_.findings.push_back(decide(each));
    std::ranges::stable_sort(result_.findings, {}, &CheckedFinding::status);

    Coverage coverage = coverage_of(work_, policy_);
    result_.blockers = std::move(coverage.blockers);
    result_.warnings.insert(result_.warnings.begin(), coverage.gaps.begin(), coverage.gaps.end());
    warn_of_unused_suppressions();
    if (before_) warn_of_baseline();
    conclude();
    return std::move(result_);
  }

 private:
  const Suppression* suppression_for(const Op& op, const Finding* within) {
    const Suppression* first = nullptr;
    for (std::size_t i = 0; i < used_.size(); ++i) {
      if (!policy_.suppressions[i].covers(op, within)) continue;
      used_[i] = true;
      if (first == nullptr) first = &policy_.suppressions[i];
    }
    return first;
  }

  Case weigh(const Finding& finding) {
    Case result{&finding, work_.ops_of(finding)};
    if (result.all.empty())
      result.suppression =
          suppression_for(Op{{.call_sites = finding.call_sites, .layers = finding.layers}}, &finding);
    for (const Op* op : result.all) {
      const Suppression* suppression = suppression_for(*op, &finding);
      if (suppression == nullptr) result.counted.push_back(op);
      if (suppression != nullptr) suppressed_.insert(op);
      if (result.suppression == nullptr) result.suppression = suppression;
      if (is_charged_to(finding, *op)) charged_.try_emplace(op, 0);
    }
    if (baseline_) result.change = baseline_->change(finding, result.counted);
    // An operation in several findings is charged once, by the largest growth among them.
    if (is_known(result)) return result;
    for (const Op* op : result.counted) {
      if (is_charged_to(finding, *op)) charged_[op] = std::max(charged_[op], result.change.growth);
    }
    return result;
  }

  bool is_known(const Case& c) const {
    if (c.change.kind == BaselineChange::absent) return false;
    const double share = work_.share(c.counted);
    // Work with no time or FLOPs, such as a lone kernel in a dry run, is compared by its own growth.
    return c.change.growth * (share > 0 ? share : 1) <= policy_.max_growth.value_or(kDefaultMaxGrowth);
  }

  double charged_part(const Op& op) {
    const std::vector<Cause>& causes = op.judgement->causes;
    if (causes.size() == 1 && is_unmeasured_form(causes.front(), op)) return 0;
    if (const auto found = charged_.find(&op); found != charged_.end()) return found->second;
    const bool accepted = baseline_ && baseline_->accepts(op);
    return suppression_for(op, nullptr) != nullptr || accepted ? 0 : 1;
  }

  void total_budgets() {
    for (const auto& [verdict, limit] : {std::pair(Verdict::missed, policy_.max_missed),
                                         std::pair(Verdict::degraded, policy_.max_degraded)}) {
      double share = 0;
      for (const Op* op : work_.ops()) {
        if (op->verdict() == verdict) share += charged_part(*op) * work_.share(*op);
      }
      if (!limit) continue;
      const bool exceeded = share > *limit + 1e-9;
      result_.budgets.push_back(
          {name_of(verdict), exceeded,
           formatted("{:.4g}% of {} {} {}, {} the budget of {:.4g}%.", std::min(share, 1.0) * 100,
                     work_.unit(), work_.report().predicted() ? "would be" : "is", name_of(verdict),
                     exceeded ? "over" : "within", *limit * 100)});
    }
  }

  void weigh_slowdown() {
    Ops liable = work_.ops();
    std::erase_if(liable, [this](const Op* op) {
      return suppression_for(*op, nullptr) != nullptr || suppressed_.contains(op);
    });
    const auto [ratio, unpriced, changes, sites] = slowdown_of(*before_, work_, liable);
    if (unpriced > kNotableSlowdown) {
      result_.warnings.push_back(formatted("{} of {} has no sizes, so --max-slowdown does not cover it.",
                                           percent_text(unpriced), work_.unit()));
    }
    const double limit = policy_.max_slowdown.value_or(kDefaultMaxSlowdown);
    if (ratio < 1 + std::min(limit, kNotableSlowdown) + 1e-9) return;
    const bool exceeded = ratio > 1 + limit;
    result_.budgets.push_back({"slowdown", exceeded,
                               formatted("The baseline's problems are predicted to take {:.2f}x as long, {} "
                                         "the limit of {:.4g}% more (--max-slowdown).{}",
                                         ratio, exceeded ? "over" : "within", limit * 100, changes),
                               sites});
  }

  const BudgetUse* budget_for(Verdict verdict) const {
    const auto found = std::ranges::find(result_.budgets, name_of(verdict), &BudgetUse::name);
    return found == result_.budgets.end() ? nullptr : &*found;
  }

  // A budget decides for the operations that have its verdict and a time or FLOPs. The rest get the default
  // rule.
  Status status_by_size(const Case& c) const {
    if (c.all.empty()) return c.finding->actionable ? Status::fails : Status::minor;
    Ops unbudgeted;
    bool budgeted = false;
    for (const Op* op : c.counted) {
      if (!is_charged_to(*c.finding, *op)) continue;
      const BudgetUse* budget = work_.weighs(*op) ? budget_for(op->verdict()) : nullptr;
      budgeted |= budget != nullptr;
      if (budget == nullptr) unbudgeted.push_back(op);
      if (budget != nullptr && budget->exceeded) return Status::fails;
    }
    const auto unweighed = [this](const Op* op) { return !work_.weighs(*op); };
    const bool matters = (!budgeted && c.suppression == nullptr) ||
                         work_.share(unbudgeted) >= actionable_share(work_.report().ledger) ||
                         (!unbudgeted.empty() && std::ranges::all_of(c.all, unweighed));
    if (c.finding->actionable && matters) return Status::fails;
    return budgeted ? Status::within_budget : Status::minor;
  }

  std::string change_text(const Case& c) const {
    if (!baseline_) return "";
    if (c.change.kind == BaselineChange::absent) return "new since the baseline";
    if (c.change.kind == BaselineChange::worse_verdict) return "degraded in the baseline, and now missed";
    return formatted("{:.2f} times its work in the baseline", 1 / std::max(1 - c.change.growth, 1e-9));
  }

  CheckedFinding decide(const Case& c) const {
    const bool suppressed = c.counted.empty() && c.suppression != nullptr;
    const Ops& shown = suppressed ? c.all : c.counted;
    CheckedFinding checked{.finding = c.finding,
                           .sites = shown.empty() ? c.finding->call_sites : sites_of(shown)};
    if (const double share = work_.share(shown); share > 0) checked.share = share;
    if (suppressed) {
      checked.status = Status::suppressed;
      checked.why = c.suppression->reason;
    } else if (is_symptom(*c.finding) ? !policy_.fail_on_slow : !is_fault(c.finding->verdict)) {
      checked.status = Status::advice;
    } else if (rests_on_reasoning(c)) {
      checked.status = Status::advice;
      checked.why = "no measurement backs its gain";
    } else if (is_known(c)) {
      checked.status = Status::known;
      if (c.change.kind == BaselineChange::other_cause)
        checked.why = "it ran this work no better, but does not show this cause";
    } else if (!is_symptom(*c.finding) && is_secondary(c)) {
      checked.status = Status::secondary;
    } else {
      checked.status = c.finding->cause == Cause::far_from_floor ? Status::fails : status_by_size(c);
      checked.why = change_text(c);
      if (c.suppression != nullptr)
        checked.why += checked.why.empty() ? "partly suppressed" : ", partly suppressed";
    }
    return checked;
  }

  // Explains the usual reason why a suppression is unused: it matches only some of an operation's call sites.
  std::string near_miss(const Suppression& suppression) const {
    const auto in_layer = [&](const std::string& layer) { return layer_matches(suppression.layer, layer); };
    for (const Op* op : work_.ops()) {
      if (suppression.layer.empty() || !is_fault(op->verdict()) || std::ranges::none_of(op->layers, in_layer))
        continue;
      const auto other = std::ranges::find_if_not(op->layers, in_layer);
      if (other != op->layers.end())
        return formatted(" It must match every layer of an operation, and one also runs in {}.", *other);
    }
    if (suppression.call_site.empty()) return "";
    const auto named = [&](const CallSite& site) { return site_matches(suppression.call_site, site); };
    for (const Op* op : work_.ops()) {
      const auto other = std::ranges::find_if_not(op->call_sites, named);
      if (is_fault(op->verdict()) && other != op->call_sites.end() &&
          std::ranges::any_of(op->call_sites, named)) {
        return formatted(" It must match every site of an operation, and one is also called from {}.",
                         describe(*other));
      }
    }
    return "";
  }

  void warn_of_unused_suppressions() {
    for (std::size_t i = 0; i < used_.size(); ++i) {
      if (used_[i]) continue;
      const Suppression& unused = policy_.suppressions[i];
      result_.warnings.push_back(formatted("Unused suppression at {}: {} matches nothing.{}", unused.origin,
                                           unused.selectors_text(), near_miss(unused)));
    }
  }

  void warn_of_baseline() {
    const Report& old = before_->report();
    if (before_->ops().empty()) {
      result_.warnings.emplace_back("The baseline holds no matrix work, so every finding counts as new.");
      return;
    }
    if (const auto names = gpu_names(old); names != gpu_names(work_.report())) {
      result_.warnings.push_back(
          formatted("The baseline is from another GPU ({}), where other causes may apply.",
                    join({names.begin(), names.end()}, ", ")));
    }
    const std::size_t gone = diff::findings_only_in(old, work_.report()).size();
    if (gone > 0 && result_.blockers.empty()) {
      result_.warnings.push_back(
          formatted("This run no longer has {} of the baseline. Renew the baseline, or a relapse would pass.",
                    counted(gone, "finding")));
    }
  }

  std::string failure_text() const {
    std::vector<std::string> parts;
    const auto failing = std::ranges::count(result_.findings, Status::fails, &CheckedFinding::status);
    if (failing > 0) {
      parts.push_back(
          counted(static_cast<std::uint64_t>(failing), baseline_ ? "new or worse finding" : "finding") +
          " to fix");
    }
    for (const BudgetUse& budget : result_.budgets) {
      if (!budget.exceeded) continue;
      parts.push_back(budget.name == "slowdown"
                          ? "the job is slower than the baseline"
                          : formatted("the budget for {} work is exceeded", budget.name));
    }
    return join(parts, "; ");
  }

  void conclude() {
    result_.unit = work_.unit();
    result_.predicted = work_.report().predicted();
    if (const std::string failure = failure_text(); !failure.empty()) {
      result_.outcome = Outcome::failed;
      result_.headline = "Check failed: " + failure;
      if (std::ranges::any_of(work_.report().findings, &Finding::actionable))
        result_.outlook = work_.report().summary.headline;
    } else if (!result_.blockers.empty()) {
      result_.headline = "Check inconclusive: too little was seen to pass";
    } else {
      result_.outcome = Outcome::passed;
      result_.headline = formatted("Check passed: nothing {} in {}", baseline_ ? "new or worse" : "to fix",
                                   counted(work_.ops().size(), "matrix operation"));
    }
    result_.headline += result_.predicted ? " (predicted by a dry run)." : ".";
  }

  const Policy& policy_;
  Workload work_;
  std::optional<Workload> before_;
  std::optional<Baseline> baseline_;
  std::vector<bool> used_;                         // by suppression
  std::unordered_map<const Op*, double> charged_;  // the part of each operation that counts against a budget
  std::unordered_set<const Op*> suppressed_;       // in some finding
  CheckResult result_;
};

}  // namespace

CheckResult check(const Report& report, const Policy& policy, const Report* baseline) {
  return Checker(report, policy, baseline).run();
}

}  // namespace tcwatch::gate
