// Joins and folds the layers of operations.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <array>
#include "report/model/op.hpp"

namespace tcwatch {

// Every layer that a run was seen in.
class KnownLayers {
 public:
  void add(const LayerShare& layer);
  // Whether `folded` stands for no known layer of this type beyond `count` of them.
  bool has_only(std::size_t count, const LayerShare& folded) const;

 private:
  std::map<std::pair<std::string, std::string>, std::set<std::string>> names_;  // by pattern and type
};

// Adds each of `part` to the layer of that name, or as a new one. Its share counts `weight` times.
void add_layers(std::vector<LayerShare>& layers, const std::vector<LayerShare>& part, double weight);

// Repeats become one entry with *, and the largest share comes first. Up to three repeats keep their own
// names, unless `known` shows that the * would mean just those.
void fold_layers(std::vector<LayerShare>& layers, const KnownLayers* known = nullptr);

std::vector<std::string> layer_names(const std::vector<LayerShare>& layers);

// Sets both `by_layer` and `layers`.
void set_layers(Op& op, std::vector<LayerShare> layers);

// For two operations that become one, before their counts are added: packages, layers and regions.
void join_layers_and_regions(Op& into, const Op& other);

}  // namespace tcwatch
