#include "report/import/capture/attribution.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/model/layers.hpp"

namespace tcwatch {
namespace {

constexpr std::size_t kMostSitesInRegion = 32, kMostPackages = 64, kMostTallies = 1'000'000;

template <class Number>
Number part_of(Number whole, double fraction) {
  return std::min(whole, static_cast<Number>(std::llround(static_cast<double>(whole) * fraction)));
}

// A graph's kernels are timed where they were captured, so the replays take their share of that time.
Tally take_replays(Tally& counts, const capture::ReplayedRecord& replayed) {
  if (counts.launches == 0) return {};
  const double fraction =
      std::min(static_cast<double>(replayed.count) / static_cast<double>(counts.launches), 1.0);
  const auto take = [&](auto& whole) {
    const auto part = part_of(whole, fraction);
    whole -= part;
    return part;
  };
  Tally taken{{.replayed_calls = std::min(replayed.calls, counts.replayed_calls)},
              take(counts.launches),
              0,
              take(counts.timed_launches)};
  counts.replayed_calls -= taken.replayed_calls;
  if (!counts.time_ns) return taken;
  taken.time_ns = take(*counts.time_ns);
  taken.inferred_time_ns = take(counts.inferred_time_ns);
  for (Tally* part : {&taken, &counts}) part->inferred_launches = part->untimed_launches();
  return taken;
}

}  // namespace

void CaptureAttribution::note(const capture::Record& record) {
  using namespace capture;
  if (const auto region = record.as<RegionRecord>()) regions_[record.id] = *region;
  if (const auto placed = record.as<InRegionRecord>()) placed_[placed->counters] = placed->region;
  if (const auto calls = record.as<CallsRecord>(); calls && calls->earlier != 0)
    moved_from_[record.id] = calls->earlier;
  if (const auto caller = record.as<CallerRecord>()) callers_[caller->site] = *caller;
  if (const auto replayed = record.as<ReplayedRecord>()) replayed_[replayed->launches].push_back(*replayed);
  if (const auto layer = record.as<LayerRecord>()) layers_[layer->counters].push_back(*layer);
}

capture::Id CaptureAttribution::region_of(Id counters) const {
  const auto found = placed_.find(counters);
  return found != placed_.end() ? found->second : 0;
}

std::vector<RegionShare*> CaptureAttribution::tallies_of(std::size_t op, Id region) {
  std::vector<RegionShare*> found;
  auto record = regions_.find(region);
  for (std::size_t depth = 0; record != regions_.end() && depth < capture::kDeepestRegion; ++depth) {
    const auto [entry, fresh] = tallies_.try_emplace({op, record->second.name});
    if (fresh) entry->second.region = text_(record->second.name);
    if (std::ranges::count(found, &entry->second) == 0) found.push_back(&entry->second);
    record = regions_.find(record->second.parent);
  }
  if (tallies_.size() > kMostTallies)
    throw Error("a capture's regions hold more than {} operations between them", kMostTallies);
  return found;
}

void CaptureAttribution::add_to(std::size_t op, Id region, Tally counts) {
  for (RegionShare* tally : tallies_of(op, region)) *tally += counts;
}

void CaptureAttribution::count(Id counters, std::size_t op, Tally counts) {
  if (const auto moved = moved_from_.find(counters); moved != moved_from_.end()) counters = moved->second;
  const Id region = region_of(counters);
  if (layers_.contains(counters)) {
    Counters& known = counters_.try_emplace(counters, Counters{op, region, 0}).first->second;
    known.weight += static_cast<double>(counts.calls + counts.launches);
  }
  if (const auto replays = replayed_.find(counters); replays != replayed_.end()) {
    for (const auto& replayed : replays->second) add_to(op, replayed.region, take_replays(counts, replayed));
  }
  add_to(op, region, counts);
}

void CaptureAttribution::complete(Id id, CallSite& site, Op& op, std::size_t index) {
  const auto found = callers_.find(id);
  if (found == callers_.end()) return;
  const capture::CallerRecord& caller = found->second;
  op.by_inductor |= caller.by_inductor != 0;
  if (caller.file != 0) site.library = {text_(caller.file), std::max(caller.line, 0), text_(caller.function)};

  const std::string packages = text_(caller.packages);
  for (const std::string_view package : split(packages, '\n')) {
    if (!package.empty() && op.packages.size() < kMostPackages &&
        std::ranges::count(op.packages, package) == 0)
      op.packages.emplace_back(package);
  }
  if (site.file.empty() && site.range.empty()) return;
  for (RegionShare* tally : tallies_of(index, region_of(caller.counters))) {
    auto& sites = tally->call_sites;
    if (sites.size() < kMostSitesInRegion && std::ranges::count(sites, site) == 0) sites.push_back(site);
  }
}

std::vector<LayerShare> CaptureAttribution::layers_of(Id counters) const {
  std::vector<LayerShare> layers;
  double sightings = 0;
  for (const capture::LayerRecord& record : layers_.at(counters)) {
    const auto seen = static_cast<double>(record.sightings);
    sightings += seen;
    if (record.name != 0 && seen > 0) layers.push_back({text_(record.name), text_(record.type), seen});
  }
  for (LayerShare& layer : layers) layer.share /= sightings;
  return layers;
}

void CaptureAttribution::finish(std::vector<Op>& ops) {
  const auto share_of = [](double part, std::uint64_t calls, std::uint64_t launches) {
    return part / std::max({static_cast<double>(calls > 0 ? calls : launches), part, 1.0});
  };
  KnownLayers known;
  for (const auto& [id, counters] : counters_) {
    const std::vector<LayerShare> layers = layers_of(id);
    for (const LayerShare& layer : layers) known.add(layer);
    Op& op = ops[counters.op];
    add_layers(op.by_layer, layers, share_of(counters.weight, op.calls, op.launches()));
    for (RegionShare* tally : tallies_of(counters.op, counters.region)) {
      RegionShare& share = *tally;
      add_layers(share.by_layer, layers, share_of(counters.weight, share.calls, share.launches));
    }
  }
  for (Op& op : ops) {
    fold_layers(op.by_layer, &known);
    op.layers = layer_names(op.by_layer);
  }
  for (auto& [key, share] : tallies_) {
    if (share.calls == 0 && share.launches == 0) continue;
    fold_layers(share.by_layer, &known);
    ops[key.first].by_region.push_back(std::move(share));
  }
}

}  // namespace tcwatch
