#include "report/model/ledger.hpp"

#include <numeric>

#include "base/format.hpp"
#include "base/units.hpp"

namespace tcwatch {
namespace {

// Time that covers only a small part of the work, as when another profiler took over, would mislead.
Basis basis_of(std::span<const Op> ops) {
  bool any_time = false;
  double timed_flops = 0, all_flops = 0;
  for (const Op& op : ops) {
    const double flops = op.flops().value_or(0);
    any_time |= op.counts() && op.gpu_time_ns() > 0;
    all_flops += flops;
    if (op.gpu_time_ns()) timed_flops += flops;
  }
  return any_time && timed_flops * 2 >= all_flops ? Basis::time : Basis::flops;
}

Cost cost_of(const Op& op, const Tally& tally, Basis basis) {
  Cost cost{category_of(op)};
  if (const auto time = tally.estimated_time_ns()) {
    cost.provenance = time == tally.time_ns ? Provenance::measured : Provenance::estimated;
    cost.ns = static_cast<double>(*time);
  } else if (op.predicted_time_ns) {
    cost.provenance = Provenance::predicted;
    cost.ns = op.predicted_time_ns->typical;
  }
  if (op.counts()) cost.weight = basis == Basis::time ? cost.ns : op.flops().value_or(0);
  return cost;
}

}  // namespace

Category category_of(const Op& op) {
  if (op.trial) return Category::trial;
  if (op.verdict() != Verdict::non_matrix) return Category::matrix;
  const KernelWork work = op.kernels.empty() ? KernelWork::unknown : op.kernels.front().parsed.work;
  return work == KernelWork::collective ? Category::collective : Category::other;
}

Ledger::Ledger(std::span<Op> ops, std::optional<Basis> stated) : basis(stated ? *stated : basis_of(ops)) {
  for (Op& op : ops) {
    const Tally counts = op.tally();
    op.cost = cost_of(op, counts, basis);
    ns_by_category[op.cost.category] += op.cost.ns;
    if (!op.counts()) continue;
    ns_by_verdict[op.verdict()] += op.cost.ns;
    weight_by_verdict[op.verdict()] += op.cost.weight;
    ns_by_provenance[op.cost.provenance] += op.cost.ns;
    tally += counts;
    if (op.cost.provenance == Provenance::none) uncosted_launches += counts.launches;
  }
  // While launches were not watched, only matrix calls were counted.
  if (measured() && tally.unwatched_calls == 0) whole = Whole::gpu_time;
}

double Ledger::gpu_ns() const {
  return std::reduce(ns_by_verdict.begin(), ns_by_verdict.end());
}

double Ledger::computing_ns() const {
  return whole == Whole::gpu_time ? gpu_ns() - ns_by_category[Category::collective] : matrix_ns();
}

double Ledger::all_weight() const {
  return std::reduce(weight_by_verdict.begin(), weight_by_verdict.end());
}

std::optional<double> Ledger::matrix_share(double weight) const {
  return matrix_weight() > 0 ? std::optional(std::min(weight / matrix_weight(), 1.0)) : std::nullopt;
}

std::string Ledger::weight_text(double weight) const {
  return weight <= 0 ? "-" : measured() ? duration_text(weight) : flops_text(weight);
}

std::string Ledger::share_text(double share) const {
  return formatted("{} of {}", percent_text(share), unit());
}

std::string Ledger::aside_note() const {
  const double trials = ns_by_category[Category::trial];
  if (trials <= 0) return "";
  return formatted("Autotuning trials took {} of the GPU time, and count in no share or speed-up.",
                   duration_text(trials));
}

}  // namespace tcwatch
