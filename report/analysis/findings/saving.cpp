#include "report/analysis/findings/saving.hpp"

#include <algorithm>
#include <cmath>

#include "report/timing/timing.hpp"

namespace tcwatch {
namespace {

constexpr double kLeastRatio = 1.03;  // below this the time model cannot tell a gain from none
constexpr double kLeastDoubt = 1.25;
constexpr Range kTransposesSaved{0.6, 1, 1};  // some remain where the layout changes
constexpr Range kCastsSaved{0.5, 1, 1};  // a cast leaves its result in the cache, which speeds the product
constexpr GemmShape kLargeProduct{2048, 2048, 2048};

// What is saved when this much is left.
Range saving_of(double spent, const Range& left) {
  const auto saved = [&](double rest) { return std::max(spent - rest, 0.0); };
  return {saved(left.high), saved(left.typical), saved(left.low)};
}

double other_time(const Route& route, const Facts& f) {
  return route.other_ns * static_cast<double>(f.op.runs());
}

// The work may have been bound by memory, or have been as large as any.
std::optional<Range> saved_without_sizes(const Facts& f, Route before, Route after, double spent) {
  before.problem.shape = after.problem.shape = kLargeProduct;
  const auto ratio = timing::speedup(before.problem, after.problem, f.hardware);
  if (!ratio) return std::nullopt;
  if (ratio->typical < kLeastRatio) return Range{};
  return saving_of(spent, {spent / ratio->high, spent / std::sqrt(ratio->typical), spent});
}

std::optional<Range> saved_with_sizes(const Facts& f, const Route& before, const Route& after,
                                      std::optional<double> measured) {
  const auto ratio = timing::speedup(before.problem, after.problem, f.hardware);
  const auto old_time = time_of(before, f.hardware);
  const auto new_time = time_of(after, f.hardware);
  if (!ratio || f.op.runs() == 0) return std::nullopt;
  if (!old_time || !new_time) {
    // Of this GPU only the proportions are known.
    if (!measured || after.part != before.part) return std::nullopt;
    return saving_of(*measured,
                     {*measured / ratio->high, *measured / ratio->typical, *measured / ratio->low});
  }
  const auto runs = static_cast<double>(f.op.runs());
  if (after.as_predicted && measured) return saving_of(*measured, *new_time * runs);
  if (before.problem == after.problem && before.part == after.part && before.own_ns == after.own_ns &&
      after.reasoned)
    return kCastsSaved * (std::max(before.other_ns - after.other_ns, 0.0) * runs);
  const double gain = old_time->typical / new_time->typical;
  if (gain < kLeastRatio) return Range{};
  const Range by_model = *new_time * runs;
  // A reasoned gain has proved to be as little as its square root.
  const double doubt = after.reasoned ? kLeastDoubt * std::sqrt(gain) : 1;
  const double width = by_model.high / by_model.typical * std::sqrt(doubt);
  if (!measured) {
    // Errors that both routes share cancel, so the uncertainty is that of their ratio.
    const double spread = after.reasoned ? doubt : ratio->typical == 1 ? width : ratio->high / ratio->typical;
    const double most = old_time->high / new_time->typical;
    const auto saved = [&](double times) { return by_model.typical * std::max(times - 1, 0.0); };
    return Range{saved(gain / spread), saved(gain), saved(std::min(gain * spread, most))};
  }
  // The time afterwards can be told from the model alone, or from the measured time and the model's ratio.
  // The errors of the two routes are only partly shared, so the best guess lies between.
  const double by_ratio = *measured / gain;
  const double left = std::sqrt(by_model.typical * by_ratio);
  return saving_of(*measured, {std::min({left / width, by_model.typical, by_ratio}), left,
                               std::max({left * width, by_model.typical, by_ratio})});
}

}  // namespace

std::optional<Range> time_saved(const Facts& f, Route before, const Route& after, double other_scale) {
  std::optional<double> measured;
  Range transposes;
  if (const auto time = f.op.estimated_time_ns()) {
    measured = static_cast<double>(*time) + other_time(before, f) * other_scale;
    if (before.problem.converts_layout && !after.problem.converts_layout && conversion_time(f.op) > 0) {
      transposes = kTransposesSaved * static_cast<double>(conversion_time(f.op));
      measured = std::max(*measured - transposes.high, 0.0);
      before.problem.converts_layout = false;
    }
  }
  if (before == after) return transposes;
  const auto rest = f.op.flops_per_call() ? saved_with_sizes(f, before, after, measured)
                    : measured            ? saved_without_sizes(f, before, after, *measured)
                                          : std::nullopt;
  return rest || transposes.high > 0 ? std::optional(transposes + rest.value_or(Range{})) : std::nullopt;
}

Savings::Savings(const RunFacts& facts, std::span<const RootCause> roots) {
  for (const RootCause& root : roots) {
    for (const Symptom& symptom : root.symptoms) {
      if (symptom.masked) continue;
      std::vector<Step>& steps = steps_[symptom.facts];
      steps.insert(steps.begin(), {root.cause, &symptom});
    }
  }
  // A softmax cannot have taken longer than all the kernels that multiply nothing.
  double available = 0;
  double predicted = 0;
  for (const Facts& f : facts) {
    if (f.op.cost.provenance < Provenance::estimated) continue;
    if (f.op.cost.category == Category::other || f.op.cost.category == Category::copies)
      available += f.op.cost.ns;
    if (const auto route = steps_.contains(&f) ? route_of(f) : std::nullopt)
      predicted += other_time(*route, f);
  }
  for (const auto& [f, steps] : steps_) apportion(*f, predicted > available ? available / predicted : 1);
}

std::optional<Route> Savings::fixed_route(const Facts& f) const {
  return fixed_route(f, nullptr);
}

// Empty if no fix can be timed.
std::optional<Route> Savings::fixed_route(const Facts& f, const Symptom* except) const {
  auto route = route_of(f);
  const auto steps = steps_.find(&f);
  if (!route || steps == steps_.end()) return std::nullopt;
  bool any = false;
  for (const auto& [cause, symptom] : steps->second) {
    auto next = symptom == except ? std::nullopt : rule_of(cause).fixed(*route, f, symptom->fault);
    any |= next.has_value();
    if (next) route = std::move(next);
  }
  return any ? route : std::nullopt;
}

// Each fault's part follows what would be lost by leaving it alone.
void Savings::apportion(const Facts& f, double other_scale) {
  const auto before = route_of(f);
  const auto saved_without = [&](const Symptom* except) {
    const auto after = fixed_route(f, except);
    return after ? time_saved(f, *before, *after, other_scale) : std::nullopt;
  };
  const auto all = saved_without(nullptr);
  if (!all) return;
  std::vector<std::pair<const Symptom*, double>> parts;
  double sum = 0;
  for (const auto& [cause, symptom] : steps_.at(&f)) {
    if (!rule_of(cause).fixed(*before, f, symptom->fault)) continue;
    parts.emplace_back(symptom,
                       std::max(all->typical - saved_without(symptom).value_or(Range{}).typical, 0.0));
    sum += parts.back().second;
  }
  for (const auto& [symptom, part] : parts) {
    saved_[symptom] = *all * (sum > 0 ? part / sum : symptom == parts.back().first ? 1 : 0);
  }
}

std::optional<Range> Savings::of(const RootCause& root) const {
  std::optional<Range> total;
  bool all_timed = true;
  for (const Symptom& symptom : root.symptoms) {
    const auto saved = saved_.find(&symptom);
    all_timed &= symptom.masked || saved != saved_.end();
    if (saved != saved_.end()) total = total.value_or(Range{}) + saved->second;
  }
  // No gain in a part does not show that there is none in the rest.
  return total && (all_timed || total->typical > 0) ? total : std::nullopt;
}

}  // namespace tcwatch
