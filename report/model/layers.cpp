#include "report/model/layers.hpp"

#include <algorithm>
#include <unordered_map>

#include <cmath>
#include <utility>
#include "base/layer_names.hpp"

namespace tcwatch {
namespace {

constexpr std::size_t kMostUnfolded = 3, kMostLayers = 256, kMostRegionSites = 32;

bool stands_for(std::string_view folded, std::string_view name) {
  return folded_layers(folded, name) == folded;
}

// `repeats` have one pattern and type.
void fold_repeats(std::vector<LayerShare>& repeats, const KnownLayers* known) {
  LayerShare all{repeats.front().layer, repeats.front().type};
  for (const LayerShare& repeat : repeats) {
    all.layer = folded_layers(all.layer, repeat.layer);
    all.share += repeat.share;
  }
  if (repeats.size() > kMostUnfolded || std::ranges::count(repeats, all.layer, &LayerShare::layer) > 0 ||
      (known != nullptr && known->has_only(repeats.size(), all))) {
    repeats = {all};
  }
}

// An operation without calls is a kernel.
double weight_of(std::uint64_t calls, std::uint64_t launches) {
  return static_cast<double>(calls > 0 ? calls : launches);
}

std::vector<LayerShare> blended(const std::vector<LayerShare>& first, double first_weight,
                                const std::vector<LayerShare>& second, double second_weight) {
  const double total = std::max(first_weight + second_weight, 1.0);
  std::vector<LayerShare> layers;
  add_layers(layers, first, first_weight / total);
  add_layers(layers, second, second_weight / total);
  fold_layers(layers);
  return layers;
}

template <class Value>
void add_new(std::vector<Value>& values, const std::vector<Value>& more, std::size_t most) {
  for (const Value& value : more) {
    if (values.size() < most && std::ranges::count(values, value) == 0) values.push_back(value);
  }
}

void join_region(RegionShare& into, const RegionShare& other) {
  into.by_layer = blended(into.by_layer, weight_of(into.calls, into.launches), other.by_layer,
                          weight_of(other.calls, other.launches));
  add_new(into.call_sites, other.call_sites, kMostRegionSites);
  into += other;
}

}  // namespace

void KnownLayers::add(const LayerShare& layer) {
  names_[{layer_pattern(layer.layer), layer.type}].insert(layer.layer);
}

bool KnownLayers::has_only(std::size_t count, const LayerShare& folded) const {
  const auto found = names_.find({layer_pattern(folded.layer), folded.type});
  if (found == names_.end()) return true;
  std::size_t meant = 0;
  return std::ranges::none_of(found->second, [&](const std::string& name) {
    return stands_for(folded.layer, name) && ++meant > count;
  });
}

void add_layers(std::vector<LayerShare>& layers, const std::vector<LayerShare>& part, double weight) {
  for (const LayerShare& layer : part) {
    const auto known = std::ranges::find(layers, layer.layer, &LayerShare::layer);
    if (known != layers.end()) {
      known->share += layer.share * weight;
    } else if (layers.size() < kMostLayers) {
      layers.push_back({layer.layer, layer.type, layer.share * weight});
    }
  }
}

void fold_layers(std::vector<LayerShare>& layers, const KnownLayers* known) {
  std::map<std::pair<std::string, std::string>, std::vector<LayerShare>> groups;
  for (const LayerShare& layer : std::exchange(layers, {}))
    groups[{layer_pattern(layer.layer), layer.type}].push_back(layer);
  for (auto& [key, repeats] : groups) {
    if (repeats.size() > 1) fold_repeats(repeats, known);
    add_layers(layers, repeats, 1);
  }
  // Rounded, so that sums end at 1 and equal shares keep their order.
  for (LayerShare& layer : layers) layer.share = std::min(std::round(layer.share * 1e6) / 1e6, 1.0);
  std::ranges::stable_sort(layers, std::greater{}, &LayerShare::share);
}

std::vector<std::string> layer_names(const std::vector<LayerShare>& layers) {
  std::vector<std::string> names(layers.size());
  std::ranges::transform(layers, names.begin(), &LayerShare::layer);
  return names;
}

void set_layers(Op& op, std::vector<LayerShare> layers) {
  op.layers = layer_names(layers);
  op.by_layer = std::move(layers);
}

void join_layers_and_regions(Op& into, const Op& other) {
  add_new(into.packages, other.packages, kMostLayers);
  if (into.by_layer.empty() && other.by_layer.empty()) {
    add_new(into.layers, other.layers, kMostLayers);
  } else {
    set_layers(into, blended(into.by_layer, weight_of(into.calls, into.launches()), other.by_layer,
                             weight_of(other.calls, other.launches())));
  }

  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < into.by_region.size(); ++i) places.emplace(into.by_region[i].region, i);
  for (const RegionShare& share : other.by_region) {
    if (const auto known = places.find(share.region); known != places.end()) {
      join_region(into.by_region[known->second], share);
    } else {
      into.by_region.push_back(share);
    }
  }
}

}  // namespace tcwatch
