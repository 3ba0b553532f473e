#include "report/analysis/regions.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/analysis/judge.hpp"
#include "report/model/layers.hpp"

namespace tcwatch {
namespace {

// Gives each item its part of `total`, in proportion to its weight. The parts add up exactly.
template <class Number>
void apportion(Number total, auto& items, auto weight_of, auto give) {
  double all = 0, passed = 0;
  for (const auto& item : items) all += static_cast<double>(weight_of(item));
  Number given = 0;
  for (auto& item : items) {
    passed += static_cast<double>(weight_of(item));
    const auto rounded = all > 0 ? std::llround(static_cast<double>(total) * (passed / all)) : 0;
    const Number so_far = all > 0 && passed >= all ? total : std::min(total, static_cast<Number>(rounded));
    give(item, so_far - given);
    given = so_far;
  }
}

// A region has totals for the operation, which its kernels share as they do in the whole run.
void narrow_kernels(std::vector<Kernel>& kernels, const RegionShare& share) {
  apportion(
      share.launches, kernels, [](const Kernel& k) { return k.launches; },
      [](Kernel& k, std::uint64_t part) { k.launches = part; });
  std::erase_if(kernels, [](const Kernel& kernel) { return kernel.launches == 0; });
  apportion(
      share.estimated_launches, kernels, [](const Kernel& k) { return k.launches; },
      [](Kernel& k, std::uint64_t part) { k.estimated_launches = std::min(part, k.launches); });
  apportion(
      share.timed_launches, kernels, [](const Kernel& k) { return k.time_ns ? k.launches : 0; },
      [](Kernel& k, std::uint64_t part) { k.timed_launches = std::min(part, k.launches); });

  const auto time_of = [](const Kernel& k) { return k.timed_launches > 0 ? k.time_ns.value_or(0) + 1 : 0; };
  const Nanoseconds time = share.time_ns.value_or(0);
  apportion(
      std::max(share.estimated_time_ns().value_or(0), time) - time, kernels,
      [&](const Kernel& k) { return k.timed_launches < k.launches ? time_of(k) : 0; },
      [](Kernel& k, Nanoseconds part) {
        k.inferred_time_ns = part;
        k.inferred_launches = part > 0 ? k.launches - k.timed_launches : 0;
      });
  apportion(time, kernels, time_of, [](Kernel& k, Nanoseconds part) {
    k.time_ns = k.timed_launches > 0 ? std::optional(part) : std::nullopt;
  });
}

void narrow_sources(Op& op) {
  const Tally all = op.tally();
  const auto estimate_of = [](const SourceShare& s) { return s.estimated_time_ns().value_or(0); };
  const auto scale = [&](SourceShare& s, Nanoseconds estimate) {
    if (!all.time_ns || !s.time_ns) return s.time_ns.reset();
    const double timed = static_cast<double>(*all.time_ns) /
                         static_cast<double>(std::max<Nanoseconds>(*all.estimated_time_ns(), 1));
    s.time_ns = std::llround(static_cast<double>(estimate) * timed);
    s.set_estimate(estimate);
  };
  apportion(all.estimated_time_ns().value_or(0), op.by_source, estimate_of, scale);
  apportion(
      op.calls, op.by_source, [](const SourceShare& s) { return s.calls; },
      [](SourceShare& s, std::uint64_t part) { s.calls = part; });
}

// False if the operation did not run there.
bool narrow_op(Op& op, const std::string& region) {
  const auto found = std::ranges::find(op.by_region, region, &RegionShare::region);
  if (found == op.by_region.end()) return false;
  op.by_region = std::vector{*found};
  const RegionShare& share = op.by_region.front();
  if (!share.by_layer.empty()) set_layers(op, share.by_layer);
  if (!share.call_sites.empty()) op.call_sites = share.call_sites;
  if (share.calls == op.calls && share.launches == op.launches()) return true;

  static_cast<Calls&>(op) = share;
  if (op.failed_calls == 0) op.failure.clear();
  op.overlapped_ns.reset();
  narrow_kernels(op.kernels, share);
  op.stated_time_ns = op.kernel_time_ns() == share.time_ns ? std::nullopt : share.time_ns;
  narrow_sources(op);
  return true;
}

std::set<std::string_view> regions_of(const std::vector<Run>& runs) {
  std::set<std::string_view> names;
  for (const Run& run : runs) {
    for (const Op& op : run.ops) {
      for (const RegionShare& share : op.by_region) names.insert(share.region);
    }
  }
  return names;
}

[[noreturn]] void refuse_region(const std::string& region, const std::set<std::string_view>& names) {
  constexpr std::size_t kMostShown = 40, kLongestShown = 200;
  const auto quoted = [](std::string_view name) {
    return "'" + printable(shortened(name, kLongestShown)) + "'";
  };
  if (names.empty()) {
    throw Error(
        "no GPU work was seen in the region {}, or in any other. Mark one with `with tcwatch.region(NAME):`, "
        "or "
        "with an NVTX range and TCWATCH_NVTX=1",
        quoted(region));
  }
  std::vector<std::string> shown;
  shown.reserve(names.size());
  for (const std::string_view name : names) shown.push_back(quoted(name));
  throw Error("no GPU work was seen in the region {}. The regions are: {}", quoted(region),
              first_few(shown, kMostShown));
}

}  // namespace

bool has_regions(const std::vector<Run>& runs) {
  return !regions_of(runs).empty();
}

void require_region(const std::vector<Run>& runs, const std::string& region) {
  if (const auto names = regions_of(runs); !names.contains(region)) refuse_region(region, names);
}

void narrow_to_region(Run& run, const std::string& region) {
  // As a whole, as a saved report was: the forward pass that explains a backward one may lie outside.
  judge(run);
  std::vector<Op> kept;
  for (Op& op : run.ops) {
    if (narrow_op(op, region)) kept.push_back(std::move(op));
  }
  run.ops = std::move(kept);
  run.region = region;
  // These describe the whole run.
  run.signals.clear();
  for (Device& device : run.devices) device.activity.reset();
  const bool lost_regions = std::ranges::count(run.warnings, "too_many_regions", &Warning::code) > 0;
  for (Source& source : run.sources) {
    source.complete &= !lost_regions;
    source.steps.reset();
  }
}

}  // namespace tcwatch
