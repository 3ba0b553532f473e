#include "report/analysis/findings/root_cause.hpp"

#include <algorithm>
#include <map>

namespace tcwatch {
namespace {

// More odd values than this, among sizes that follow the data, are one habit rather than several faults.
constexpr std::size_t kMostSeparateSizes = 3;

using Groups = std::map<std::pair<Cause, std::string>, std::vector<Symptom>>;

void add_symptoms(Groups& groups, const Facts& f) {
  if (!f.op.judgement || !f.op.counts()) return;
  std::vector<const Rule*> earlier;
  for (const Cause cause : f.op.judgement->causes) {
    const Rule& rule = rule_of(cause);
    if (std::ranges::any_of(earlier, [&](const Rule* other) { return other->replaces(rule); })) continue;
    const bool masked =
        f.op.verdict() == Verdict::missed && !rule.is_root() && std::ranges::any_of(earlier, &Rule::is_root);
    for (Fault& fault : rule.faults(f)) {
      auto& group = groups[{cause, fault.subject}];
      group.push_back({&f, std::move(fault), masked});
    }
    earlier.push_back(&rule);
  }
}

void pool_varying_sizes(Groups& groups, Cause cause) {
  const auto follows_data = [](const Symptom& symptom) { return symptom.fault.follows_data; };
  std::vector<Groups::iterator> varying;
  for (auto group = groups.begin(); group != groups.end(); ++group) {
    if (group->first.first == cause && std::ranges::all_of(group->second, follows_data))
      varying.push_back(group);
  }
  if (varying.size() <= kMostSeparateSizes) return;
  auto& pool = groups[{cause, std::string(kVaryingSizes)}];
  std::map<const Facts*, std::size_t> places;
  for (const auto group : varying) {
    for (const Symptom& symptom : group->second) {
      const auto [place, is_new] = places.try_emplace(symptom.facts, pool.size());
      if (is_new) {
        pool.push_back(symptom);
      } else {
        std::ranges::copy(symptom.fault.numbers, std::back_inserter(pool[place->second].fault.numbers));
      }
    }
    groups.erase(group);
  }
}

}  // namespace

std::vector<RootCause> root_causes(const RunFacts& facts) {
  Groups groups;
  for (const Facts& f : facts) add_symptoms(groups, f);
  for (const Cause cause : kEnumValues<Cause>) pool_varying_sizes(groups, cause);

  std::vector<RootCause> roots;
  for (auto& [key, symptoms] : groups) {
    std::ranges::stable_sort(symptoms, {}, [](const Symptom& symptom) {
      const Op& op = symptom.facts->op;
      return std::tuple(symptom.masked, -op.cost.weight, op.phase, std::string_view(op.id));
    });
    roots.push_back({key.first, key.second, std::move(symptoms)});
  }
  return roots;
}

}  // namespace tcwatch
