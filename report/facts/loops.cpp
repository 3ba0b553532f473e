#include "report/facts/loops.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tcwatch {
namespace {

constexpr double kFewestRuns = 8;
constexpr std::uint64_t kFewestInOptimiser = 32;  // more than one matrix's iterations
// Where nothing else tells, this many row counts for one matrix hint at routed tokens.
constexpr std::size_t kFewestRowCounts = 8;
constexpr std::int64_t kMostRouted = 256;

const GemmShape* ungrouped(const Op& op) {
  const auto* s = std::get_if<GemmShape>(&op.shape);
  return s != nullptr && s->m > 0 && s->groups <= 1 && op.traffic.empty() && op.counts() ? s : nullptr;
}

bool names_expert(std::string_view name) {
  return contains(name, "xpert") && !contains(name, "hared");
}

// One that takes a closure runs the whole model in its step.
bool in_optimiser(const Op& op) {
  const std::string_view range = op.call_sites.empty() ? "" : std::string_view(op.call_sites.front().range);
  return range.starts_with("Optimizer.step") && !contains(range, "LBFGS") && op.by_layer.empty() &&
         std::ranges::count(op.scopes, "aten::linear") == 0;
}

}  // namespace

bool in_experts(const Op& op) {
  // One expert among several has a number, which is folded.
  const auto is_expert = [](const LayerShare& one) {
    return names_expert(one.layer) && (contains(one.layer, "xperts") || contains(one.layer, "xpert_*"));
  };
  const auto is_loop = [](const CallSite& site) {
    return contains(site.function, "Experts.") ||
           (site.library && contains(site.library->function, "Experts."));
  };
  return std::ranges::any_of(op.by_layer, is_expert) || std::ranges::any_of(op.call_sites, is_loop);
}

Loops::Key Loops::key_of(const Op& op, std::int64_t outputs, std::int64_t inputs) {
  if (op.call_sites.empty()) return {outputs, inputs, "", 0, false};
  const CallSite& site = op.call_sites.front();
  return {outputs, inputs, site.file, site.library ? site.library->line : site.line, in_optimiser(op)};
}

Loops::Loops(const Run& run) {
  double steps = 0;
  for (const Source& source : run.sources)
    steps += source.steps ? static_cast<double>(source.steps->count) : 1;
  const bool sees_all = std::ranges::any_of(run.sources, &Source::sees_operators);
  for (const Op& op : run.ops) {
    const GemmShape* s = ungrouped(op);
    if (s == nullptr || op.phase == Phase::backward) continue;
    Loop& loop = by_sizes_[key_of(op, s->m, s->k)];
    loop.independent |= op.independent ||
                        (s->batch == 1 && !sees_all && in_optimiser(op) && op.runs() >= kFewestInOptimiser) ||
                        (s->batch == 1 && in_experts(op));
    loop.runs_of_step += static_cast<double>(op.runs()) / std::max(steps, 1.0);
    if (s->batch == 1 && !sees_all && s->n < kMostRouted) loop.rows.insert(s->n);
  }
  std::erase_if(by_sizes_, [](const auto& entry) {
    const Loop& loop = entry.second;
    return loop.runs_of_step < kFewestRuns || (!loop.independent && loop.rows.size() < kFewestRowCounts);
  });
}

const Loops::Loop* Loops::find(const Op& op) const {
  const GemmShape* s = by_sizes_.empty() ? nullptr : ungrouped(op);
  if (s == nullptr) return nullptr;
  auto found = by_sizes_.find(op.phase == Phase::backward ? key_of(op, s->k, s->m) : key_of(op, s->m, s->k));
  if (found == by_sizes_.end() && op.phase == Phase::backward) found = by_sizes_.find(key_of(op, s->n, s->m));
  return found == by_sizes_.end() ? nullptr : &found->second;
}

}  // namespace tcwatch
