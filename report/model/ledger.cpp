#include "report/model/ledger.hpp"

#include <algorithm>
#include <numeric>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace tcwatch {
namespace {

constexpr double kMostUncosted = 0.1;
constexpr double kNotableStartUp = 0.05;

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
  if (op.start_up) return Category::start_up;
  if (op.verdict() != Verdict::non_matrix) return Category::matrix;
  const KernelName name = op.kernels.empty() ? KernelName{} : op.kernels.front().parsed;
  if (name.work == KernelWork::collective) return Category::collective;
  const bool copies = name.work == KernelWork::layout_conversion || name.motion == Motion::cast ||
                      name.motion == Motion::copy || name.motion == Motion::concat;
  return copies ? Category::copies : Category::other;
}

Ledger::Ledger(Run& run, std::optional<Basis> stated) : basis(stated ? *stated : basis_of(run.ops)) {
  const bool sees_operators = std::ranges::any_of(run.sources, &Source::sees_operators);
  bool solves = false;
  for (Op& op : run.ops) {
    const Tally counts = op.tally();
    op.cost = cost_of(op, counts, basis);
    ns_by_category[op.cost.category] += op.cost.ns;
    if (!op.counts()) continue;
    ns_by_verdict[op.verdict()] += op.cost.ns;
    weight_by_verdict[op.verdict()] += op.cost.weight;
    ns_by_provenance[op.cost.provenance] += op.cost.ns;
    tally += counts;
    if (op.cost.category == Category::collective && op.cost.provenance == Provenance::none) continue;
    const std::uint64_t launched = std::max(counts.launches, op.runs());
    launches += launched;
    if (op.cost.provenance != Provenance::none) continue;
    uncosted_launches += counts.launches;
    if (!sees_operators || op.kernels.empty() || solves) continue;
    solves = op.kernels.front().parsed.work == KernelWork::solver;
    if (solves || an_uncosted_kernel.empty())
      an_uncosted_kernel = short_kernel_name(op.kernels.front().name, 48);
  }
  // While launches were not watched, only matrix calls were counted.
  if (measured() && tally.unwatched_calls == 0) whole = Whole::gpu_time;
  // One call of a solver can outlast all else.
  const bool is_predicted =
      sees_operators && !solves &&
      static_cast<double>(uncosted_launches) <= kMostUncosted * static_cast<double>(launches);
  if (!measured() && is_predicted && gpu_ns() > 0) whole = Whole::gpu_time;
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

std::vector<Ledger::Part> Ledger::parts() const {
  const bool in_time = measured() || whole == Whole::gpu_time;
  std::vector<Part> all;
  const auto add = [&](std::string_view name, Verdict verdict, double amount) {
    if (amount > 0)
      all.push_back({name, verdict, amount / (in_time ? gpu_ns() : all_weight()),
                     in_time ? duration_text(amount) : flops_text(amount)});
  };
  for (const Verdict verdict : kEnumValues<Verdict>) {
    if (verdict != Verdict::non_matrix)
      add(name_of(verdict), verdict, (in_time ? ns_by_verdict : weight_by_verdict)[verdict]);
  }
  for (const Category category : {Category::copies, Category::other, Category::collective})
    add(name_of(category), Verdict::non_matrix, in_time ? ns_by_category[category] : 0);
  return all;
}

std::string Ledger::aside_note() const {
  const double trials = ns_by_category[Category::trial], start_up = ns_by_category[Category::start_up];
  std::vector<std::string> parts;
  if (trials > 0) parts.push_back("autotuning trials, " + duration_text(trials));
  if (measured() && start_up > kNotableStartUp * gpu_ns())
    parts.push_back("start-up, " + duration_text(start_up));
  if (!measured() && !an_uncosted_kernel.empty() && gpu_ns() > 0)
    parts.push_back(formatted("{} of unknown time, such as {}", counted(uncosted_launches, "launch"),
                              an_uncosted_kernel));
  return parts.empty() ? "" : formatted("Left out of every share and gain: {}.", join(parts, "; "));
}

}  // namespace tcwatch
