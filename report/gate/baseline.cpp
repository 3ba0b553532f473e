#include "report/gate/baseline.hpp"
#include "report/causes/rule.hpp"
#include "report/model/identity.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace tcwatch::gate {
namespace {

// Below this share of work in common, the runs have different shapes, and only shares can be compared.
constexpr double kLeastOverlap = 0.9;
// Healthy work below this share may be initialisation, which says nothing about the number of steps.
constexpr double kLeastHealthy = 0.1;

struct Ratio {
  double value;
  double weight;
};

double weighted_median(std::vector<Ratio> ratios) {
  std::ranges::sort(ratios, {}, &Ratio::value);
  double rest = 0;
  for (const Ratio& ratio : ratios) rest += ratio.weight / 2;
  for (const Ratio& ratio : ratios) {
    rest -= ratio.weight;
    if (rest <= 0) return ratio.value;
  }
  return ratios.back().value;
}

double total_flops(const Ops& ops) {
  double sum = 0;
  for (const Op* op : ops) sum += op->flops().value_or(0);
  return sum;
}

bool all_sized(const Ops& ops) {
  return std::ranges::all_of(ops, [](const Op* op) { return op->flops_per_call().has_value(); });
}

std::set<const Op*> ops_with_the_same(const Finding& finding, const Workload& work) {
  std::set<const Op*> ops;
  for (const Finding& same : work.report().findings) {
    if (same.cause != finding.cause || (!finding.subject.empty() && same.subject != finding.subject))
      continue;
    for (const Op* op : work.ops_of(same)) ops.insert(op);
  }
  return ops;
}

// A slow form lies in an operation's surroundings, so it does not make the same operation run worse. Work
// that was excused or undecided may have run on CUDA cores.
int severity_of(const Op& op) {
  if (!op.on_tensor_cores()) return 2;
  return has_cause_of_kind(op, CauseKind::kernel) ? 1 : 0;
}

}  // namespace

Baseline::Baseline(const Workload& before, const Workload& now) : before_(&before), now_(&now) {
  for (const Op& op : before.report().ops) {
    if (!op.counts() || op.runs() == 0) continue;
    by_identity_[id_of(op)].push_back(&op);
    former_ids_.insert(op.former_ids.begin(), op.former_ids.end());
  }
  step_ratio_ = step_ratio();
}

Ops Baseline::twins_of(const Op& op) const {
  const auto found = by_identity_.find(id_of(op));
  return found == by_identity_.end() ? Ops() : found->second;
}

// A prediction is no evidence against a kernel that was seen.
Ops Baseline::as_bad_as(const Op& op) const {
  Ops twins = twins_of(op);
  std::erase_if(twins, [&](const Op* old) {
    const bool unseen = old->judgement->evidence == Evidence::rule && op.judgement->evidence < Evidence::rule;
    const bool slower = is_too_slow(op) && !is_too_slow(*old);
    return (severity_of(*old) < severity_of(op) || slower) && !unseen;
  });
  return twins;
}

// Only one of the runs has operators' sizes, and the other knows this work by its kernels.
bool Baseline::has_other_form(const Op& op) const {
  const auto was_run = [this](const std::string& id) { return by_identity_.contains(id); };
  return twins_of(op).empty() &&
         (former_ids_.contains(id_of(op)) || std::ranges::any_of(op.former_ids, was_run));
}

// How many times longer this run is than the baseline. Empty where they share too little to tell. Healthy
// work is preferred: otherwise a missed operation that is now called more often would look like a longer run.
std::optional<double> Baseline::step_ratio() const {
  std::map<const Op*, Ops> pairs;  // by the first of their twins
  for (const Op* op : now_->ops()) {
    if (const Ops twins = twins_of(*op); !twins.empty()) pairs[twins.front()].push_back(op);
  }
  const auto amount =
      total_flops(before_->ops()) > 0 && total_flops(now_->ops()) > 0 ? total_flops : total_runs;
  std::vector<Ratio> healthy, all;
  double healthy_before = 0, common_before = 0, common_now = 0;
  for (const auto& [first, ops] : pairs) {
    const Ops old = twins_of(*first);
    common_before += amount(old);
    common_now += amount(ops);
    all.push_back({total_runs(ops) / total_runs(old), amount(old)});
    if (std::ranges::any_of(ops, is_fault, &Op::verdict)) continue;
    healthy.push_back(all.back());
    healthy_before += amount(old);
  }
  const bool overlapping = common_before >= kLeastOverlap * amount(before_->ops()) ||
                           common_now >= kLeastOverlap * amount(now_->ops());
  if (common_now == 0 || !overlapping) return std::nullopt;
  return weighted_median(healthy_before >= kLeastHealthy * common_before ? healthy : all);
}

BaselineChange Baseline::change(const Finding& finding, const Ops& counted) const {
  // It is compared with its own operations, and with the others of the same finding.
  Ops compared;
  std::set<const Op*> earlier = ops_with_the_same(finding, *before_);
  const bool was_found = !earlier.empty();
  for (const Op* op : now_->ops_of(finding)) {
    for (const Op* old : twins_of(*op)) earlier.erase(old);
  }
  for (const Op* op : counted) {
    if (!has_other_form(*op)) compared.push_back(op);
    for (const Op* old : as_bad_as(*op)) earlier.insert(old);
  }
  const Ops old(earlier.begin(), earlier.end());
  const auto kind = was_found ? BaselineChange::compared : BaselineChange::other_cause;
  if (compared.empty()) return was_found || !counted.empty() ? BaselineChange{kind, 0} : BaselineChange{};
  if (old.empty()) return {was_found ? BaselineChange::worse_verdict : BaselineChange::absent};

  const auto amount = all_sized(compared) && all_sized(old) ? total_flops : total_runs;
  const double scale = step_ratio_ ? *step_ratio_ : amount(now_->ops()) / amount(before_->ops());
  const double growth = 1 - scale * amount(old) / amount(compared);
  if (finding.verdict == Verdict::missed && std::ranges::all_of(old, &Op::on_tensor_cores) &&
      !std::ranges::all_of(compared, [this](const Op* op) { return accepts(*op); })) {
    return {BaselineChange::worse_verdict};
  }
  return {kind, growth > 1e-9 ? growth : 0};
}

}  // namespace tcwatch::gate
