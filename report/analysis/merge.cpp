#include "report/analysis/merge.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/causes/rule.hpp"
#include "report/model/identity.hpp"
#include "report/model/layers.hpp"

namespace tcwatch {
namespace {

constexpr std::size_t kMostCallSites = 32;

// Two processes' activity on one GPU cannot be added up, so each then keeps its own entry.
bool can_join(const Device& a, const Device& b) {
  if (a.activity && b.activity) return false;
  if (!a.uuid.empty() && !b.uuid.empty())
    return a.uuid == b.uuid && (a.host == b.host || a.host.empty() || b.host.empty());
  return !a.host.empty() && a.ordinal && a.host == b.host && a.ordinal == b.ordinal && a.name == b.name;
}

std::size_t add_device(std::vector<Device>& devices, Device device) {
  const auto known =
      std::ranges::find_if(devices, [&](const Device& other) { return can_join(other, device); });
  if (known == devices.end()) {
    devices.push_back(std::move(device));
    return devices.size() - 1;
  }
  if (device.activity || known->capability == 0) {
    if (!device.activity) device.activity = known->activity;
    *known = std::move(device);
  }
  return known - devices.begin();
}

// What keeps apart operations that have one identity.
std::string variant_of(const Op& op, const Device& device) {
  std::string text =
      formatted("{} {} {} {} {} {} {} {}", op.api, op.epilogue, op.algorithm,
                op.start_up   ? "start-up"
                : op.counts() ? "false"
                              : "true",
                device.name, device.capability, name_of(op.verdict()), name_of(op.judgement->evidence));
  if (const auto* attention = std::get_if<AttentionShape>(&op.shape);
      attention != nullptr && attention->causal)
    text += " causal";
  for (const Cause cause : op.judgement->causes) {
    // No id may depend on a timing.
    if (rule_of(cause).kind < CauseKind::symptom) text.append(" ").append(name_of(cause));
  }
  return text;
}

void add_kernel(std::vector<Kernel>& kernels, Kernel kernel) {
  const auto known = std::ranges::find_if(kernels, [&](const Kernel& other) {
    return other.name == kernel.name && other.tensor_core == kernel.tensor_core;
  });
  if (known == kernels.end()) return kernels.push_back(std::move(kernel));
  *known += kernel;
}

void add_share(std::vector<SourceShare>& shares, const SourceShare& share) {
  // Sources arrive in order, so an equal one can only be among the last.
  for (auto known = shares.rbegin(); known != shares.rend() && known->source == share.source; ++known) {
    if (known->device != share.device) continue;
    *known += share;
    return;
  }
  shares.push_back(share);
}

void absorb(Op& into, Op op) {
  join_layers_and_regions(into, op);
  if (into.stated_time_ns || op.stated_time_ns) {
    into.stated_time_ns = into.gpu_time_ns().value_or(0) + op.gpu_time_ns().value_or(0);
  }
  if (into.pooled_multiply_adds && op.pooled_multiply_adds && op.calls > 0) {
    const double share = static_cast<double>(op.calls) / static_cast<double>(into.calls + op.calls);
    into.pooled_multiply_adds = std::lerp(*into.pooled_multiply_adds, *op.pooled_multiply_adds, share);
  }
  into += op;
  if (into.failure.empty()) into.failure = std::move(op.failure);
  if (op.judgement->causes.size() > into.judgement->causes.size()) into.judgement = std::move(op.judgement);
  into.by_inductor |= op.by_inductor;
  accumulate(into.overlapped_ns, op.overlapped_ns);
  into.independent |= op.independent;
  if (into.mask != op.mask) into.mask = AttentionMask::unknown;
  if (into.phase != op.phase) into.phase = Phase::unknown;
  for (Kernel& kernel : op.kernels) add_kernel(into.kernels, std::move(kernel));
  for (Traffic& traffic : op.traffic) add_traffic(into.traffic, std::move(traffic));
  for (const SourceShare& share : op.by_source) add_share(into.by_source, share);
  for (CallSite& site : op.call_sites) {
    auto& sites = into.call_sites;
    if (sites.size() < kMostCallSites && std::ranges::find(sites, site) == sites.end()) {
      sites.push_back(std::move(site));
    }
  }
}

class Merger {
 public:
  void add(Run run) {
    const std::size_t first_source = merged_.sources.size();
    if (run.sources.empty()) run.sources.emplace_back();
    merged_.region = first_source == 0 || merged_.region == run.region ? run.region : "";
    std::ranges::move(run.sources, std::back_inserter(merged_.sources));
    std::vector<std::size_t> devices;
    devices.reserve(run.devices.size());
    for (Device& device : run.devices) devices.push_back(add_device(merged_.devices, std::move(device)));

    if (first_source == 0) {
      merged_.ops.reserve(run.ops.size());
      places_.reserve(run.ops.size());
    }
    for (Op& op : run.ops) {
      if (op.by_source.empty()) op.by_source.push_back({op.tally(), 0, op.device});
      op.device = devices.at(op.device);
      for (SourceShare& share : op.by_source) {
        share.source += first_source;
        share.device = devices.at(share.device);
      }
      add_op(std::move(op));
    }
    for (Signal& signal : run.signals) {
      signal.source_index = first_source + signal.source_index.value_or(0);
      if (signal.device) signal.device = devices.at(*signal.device);
      merged_.signals.push_back(std::move(signal));
    }
    for (Warning& warning : run.warnings) add_warning(merged_, std::move(warning));
  }

  Run finish() {
    // What a compiler tries comes and goes with its cache, and must not change the id of the job's own work.
    const auto from_compiler = [&](const auto& variant) {
      return !merged_.ops[variant.second].counts() && !merged_.ops[variant.second].is_cudnn();
    };
    for (const auto& [id, variants] : places_) {
      if (variants.size() == 1) continue;
      const bool one_of_the_jobs = std::ranges::count_if(variants, std::not_fn(from_compiler)) == 1;
      for (const auto& variant : variants) {
        if (!one_of_the_jobs || from_compiler(variant))
          merged_.ops[variant.second].id = formatted("{}-{}", id, stable_digest(variant.first).substr(4));
      }
    }
    return std::move(merged_);
  }

 private:
  void add_op(Op op) {
    op.id = id_of(op);
    const auto [place, is_new] =
        places_[op.id].try_emplace(variant_of(op, merged_.devices[op.device]), merged_.ops.size());
    if (!is_new) return absorb(merged_.ops[place->second], std::move(op));
    merged_.ops.push_back(std::move(op));
  }

  Run merged_;
  std::unordered_map<std::string, std::map<std::string, std::size_t>> places_;  // by id, then by variant
};

}  // namespace

Run merge(std::vector<Run> runs, const std::function<void(Run&)>& prepare) {
  const auto rank_of = [](const Run& run) {
    return run.sources.empty() ? INT32_MAX : run.sources.front().rank.value_or(INT32_MAX);
  };
  std::ranges::stable_sort(runs, {}, rank_of);
  Merger merger;
  for (Run& run : runs) {
    prepare(run);
    merger.add(std::move(run));
  }
  return merger.finish();
}

void add_warning(Run& run, Warning warning) {
  if (std::ranges::find(run.warnings, warning) == run.warnings.end())
    run.warnings.push_back(std::move(warning));
}

}  // namespace tcwatch
