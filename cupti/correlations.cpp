#include "cupti/correlations.hpp"

namespace tcwatch::cupti {
namespace {

constexpr std::size_t kMostOverdue = 250'000;

}  // namespace

void Correlations::spill(std::uint32_t successor, std::uint64_t entry) {
  const auto correlation =
      static_cast<std::uint32_t>(entry >> kAddressBits << kIndexBits) | (successor & kIndexMask);
  const std::lock_guard lock(mutex_);
  if (overdue_.size() >= kMostOverdue) {
    if (!long_overdue_.empty()) forgot_ = true;
    long_overdue_ = std::exchange(overdue_, {});
  }
  overdue_[correlation] = counter_in(entry);
}

live::KernelCounter* Correlations::take_spilled(std::uint32_t correlation) {
  const std::lock_guard lock(mutex_);
  for (auto* spilled : {&overdue_, &long_overdue_}) {
    if (const auto found = spilled->extract(correlation)) return found.mapped();
  }
  return nullptr;
}

}  // namespace tcwatch::cupti
