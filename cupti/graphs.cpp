#include "cupti/graphs.hpp"

#include <algorithm>

namespace tcwatch::cupti {
namespace {

// Records come late, so the past is kept for a while.
constexpr std::size_t kMostRetiredNodes = 100'000;
constexpr std::size_t kMostVersions = 256;

// Correlation ids wrap around.
bool at_or_after(std::uint32_t correlation, std::uint32_t other) {
  return static_cast<std::int32_t>(correlation - other) >= 0;
}

}  // namespace

Charge Graphs::latest(NodeId node) const {
  const auto found = nodes_.find(node);
  return found != nodes_.end() ? found->second.back().charge : Charge{};
}

void Graphs::add_node(const void* graph, NodeId node, Charge charge) {
  const std::lock_guard lock(mutex_);
  if (nodes_.try_emplace(node, 1, Version{0, charge}).second) members_[graph].push_back(node);
}

void Graphs::clone_node(const void* graph, ClonedNode clone) {
  const std::lock_guard lock(mutex_);
  if (!nodes_.contains(clone.original)) return;
  const bool fresh =
      nodes_.insert_or_assign(clone.node, std::vector{Version{0, latest(clone.original)}}).second;
  if (fresh && graph != nullptr) members_[graph].push_back(clone.node);
}

void Graphs::derive(const void* made, const void* source, const std::vector<ClonedNode>& clones) {
  const std::lock_guard lock(mutex_);
  std::unordered_map<NodeId, NodeId> clone_of;
  for (const ClonedNode& clone : clones) clone_of[clone.original] = clone.node;
  std::vector<NodeId> members;
  for (const NodeId original : members_[source]) {
    const auto clone = clone_of.extract(original);
    members.push_back(clone ? clone.mapped() : original);
  }
  // Those of child graphs.
  for (const ClonedNode& clone : clones) {
    if (clone_of.contains(clone.original) && nodes_.contains(clone.node)) members.push_back(clone.node);
  }
  members_[made] = std::move(members);
}

// An update needs equal topologies, and pairs the nodes in order.
void Graphs::update(const void* executable, const void* source, std::uint32_t correlation) {
  const std::lock_guard lock(mutex_);
  const std::vector<NodeId>& replacements = members_[source];
  const std::vector<NodeId>& members = members_[executable];
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Charge charge = i < replacements.size() ? latest(replacements[i]) : Charge{};
    if (charge == latest(members[i])) continue;
    std::vector<Version>& versions = nodes_[members[i]];
    if (versions.size() >= kMostVersions)
      versions.erase(versions.begin(), versions.end() - kMostVersions / 2);
    versions.push_back({correlation, charge});
  }
}

void Graphs::destroy(const void* graph) {
  const std::lock_guard lock(mutex_);
  const auto members = members_.extract(graph);
  if (!members) return;
  retired_.insert(retired_.end(), members.mapped().begin(), members.mapped().end());
  for (; retired_.size() > kMostRetiredNodes; retired_.pop_front()) nodes_.erase(retired_.front());
}

Charge Graphs::charge_of(NodeId node, std::uint32_t correlation) const {
  const std::lock_guard lock(mutex_);
  const auto found = nodes_.find(node);
  if (found == nodes_.end()) return {};
  const std::vector<Version>& versions = found->second;
  const auto later = std::partition_point(versions.begin() + 1, versions.end(), [&](const Version& version) {
    return at_or_after(correlation, version.since);
  });
  return std::prev(later)->charge;
}

std::vector<Charge> Graphs::charges_of(const void* executable) const {
  const std::lock_guard lock(mutex_);
  std::vector<Charge> charges;
  if (const auto members = members_.find(executable); members != members_.end()) {
    for (const NodeId node : members->second) charges.push_back(latest(node));
  }
  return charges;
}

}  // namespace tcwatch::cupti
