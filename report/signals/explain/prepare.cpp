#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/names/identity.hpp"
#include "report/signals/explain/signals.hpp"
#include "report/signals/quantities.hpp"

namespace tcwatch {
namespace {

bool is_only(const Run& run, SourceKind kind) {
  return run.sources.size() == 1 && run.sources[0].kind == kind;
}

// The kernels of the runs that watched a whole job, by function and then by template arguments.
class WatchedKernels {
 public:
  struct Use {
    Kernel* kernel;
    int capability;
  };

  explicit WatchedKernels(std::vector<Run>& runs) {
    std::map<std::string_view, std::vector<Use>> by_name;
    for (Run& run : runs) {
      if (is_only(run, SourceKind::ncu) || is_only(run, SourceKind::dry_run)) continue;
      for (Op& op : run.ops) {
        const int capability = op.device < run.devices.size() ? run.devices[op.device].capability : 0;
        for (Kernel& kernel : op.kernels) by_name[kernel.name].push_back({&kernel, capability});
      }
    }
    for (const auto& [name, uses] : by_name) {
      const KernelIdentity identity = kernel_identity(name);
      auto& all = functions_[identity.function][identity.arguments];
      all.insert(all.end(), uses.begin(), uses.end());
    }
  }

  bool empty() const { return functions_.empty(); }

  // One name can hold different code for each architecture, so the capabilities must agree.
  std::vector<Use> uses_of(std::string_view name, int capability) const {
    const KernelIdentity identity = kernel_identity(name);
    const auto function = functions_.find(identity.function);
    if (function == functions_.end()) return {};
    const auto& instances = function->second;
    auto instance = instances.find(identity.arguments);
    // A spelling without arguments will do where it cannot mean anything else.
    if (instances.size() == 1 && identity.arguments.empty()) instance = instances.begin();
    if (instance == instances.end()) return {};
    std::vector<Use> uses = instance->second;
    std::erase_if(uses, [&](const Use& use) {
      return capability != 0 && use.capability != 0 && use.capability != capability;
    });
    return uses;
  }

 private:
  std::map<std::string, std::map<std::string, std::vector<Use>>> functions_;
};

// Returns whether the kernel was found, and is therefore counted elsewhere.
bool lend_reading(const Op& op, Run& profile, const WatchedKernels& watched) {
  if (op.kernels.size() != 1 || op.device >= profile.devices.size()) return false;
  const Kernel& measured = op.kernels[0];
  const auto uses = watched.uses_of(measured.name, profile.devices[op.device].capability);
  if (uses.empty()) return false;
  // The pipe was used if any profile saw it used.
  for (const auto& use : uses)
    use.kernel->tensor_pipe = std::max(use.kernel->tensor_pipe, measured.tensor_pipe);
  for (Signal& signal : profile.signals) {
    if (signal.kernel == measured.name) signal.kernel = uses[0].kernel->name;
  }
  return true;
}

void attach_counters(std::vector<Run>& runs, const std::function<void(Run&)>& load) {
  if (std::ranges::none_of(runs, [](const Run& run) { return is_only(run, SourceKind::ncu); })) return;
  std::ranges::for_each(runs, load);
  const WatchedKernels watched(runs);
  if (watched.empty()) return;
  for (Run& run : runs) {
    if (!is_only(run, SourceKind::ncu)) continue;
    std::vector<Op> unmatched;
    for (Op& op : run.ops) {
      if (!lend_reading(op, run, watched)) unmatched.push_back(std::move(op));
    }
    run.ops = std::move(unmatched);
    if (run.ops.empty()) continue;
    run.warnings.push_back(
        {"counters_unmatched",
         formatted("{} holds {} that no other input ran on such a GPU, whose time is added to the totals.",
                   run.sources[0].path, counted(run.ops.size(), "kernel"))});
  }
}

// Without "GPU-" or "MIG-", which CUDA does not report.
std::string bare_uuid(std::string_view uuid) {
  return to_lower(uuid.substr(std::min<std::size_t>(4, uuid.size())));
}

// NVML sees every GPU of the host, other people's too.
void keep_devices(Run& samples, const std::map<std::string, std::string>& used) {
  std::vector<Device> devices;
  std::vector<Signal> signals;
  for (std::size_t index = 0; index < samples.devices.size(); ++index) {
    const auto match = used.find(bare_uuid(samples.devices[index].uuid));
    if (match == used.end()) continue;
    for (Signal signal : samples.signals) {
      if (signal.device != index) continue;
      signal.device = devices.size();
      signals.push_back(std::move(signal));
    }
    devices.push_back(samples.devices[index]);
    devices.back().uuid = match->second;
  }
  if (devices.empty()) {
    samples.warnings.push_back(
        {"nvml_unmatched",
         formatted("No GPU sampled in {} is one that the job used, so its samples are left out.",
                   samples.sources[0].path)});
  }
  samples.devices = std::move(devices);
  samples.signals = std::move(signals);
}

void match_sampled_devices(std::vector<Run>& runs) {
  std::map<std::string, std::string> used;
  for (const Run& run : runs) {
    for (const Device& device : run.devices) {
      if (!run.ops.empty() && !device.uuid.empty()) used[bare_uuid(device.uuid)] = device.uuid;
    }
  }
  for (Run& run : runs) {
    if (!used.empty() && is_only(run, SourceKind::nvml) && !run.signals.empty()) keep_devices(run, used);
  }
}

// For each process: the unions of two that share a GPU cannot be joined afterwards.
void add_activity(Run& run) {
  // A run read back from a report has it already.
  const auto computed = [](const Signal& signal) { return signal.scope == SignalScope::process; };
  if (run.sources.size() != 1 || std::ranges::any_of(run.signals, computed)) return;
  for (std::size_t index = 0; index < run.devices.size(); ++index) {
    const auto& activity = run.devices[index].activity;
    if (!activity || activity->window_ns <= 0) continue;
    Signal signal = make_signal(Quantity::gpu_activity, SignalScope::process,
                                formatted("{} kernel intervals", name_of(run.sources[0].kind)));
    signal.value =
        std::min(1.0, static_cast<double>(activity->busy_ns) / static_cast<double>(activity->window_ns));
    signal.basis = "the recorded kernels on this device, from the first start to the last end";
    if (run.sources[0].dropped_records > 0) signal.basis += "; a lower bound, since records were lost";
    signal.window_ns = activity->window_ns;
    signal.source_index = 0;
    signal.device = index;
    run.signals.push_back(std::move(signal));
  }
}

}  // namespace

void prepare_signals(std::vector<Run>& runs, const std::function<void(Run&)>& load) {
  attach_counters(runs, load);
  match_sampled_devices(runs);
  for (Run& run : runs) add_activity(run);
}

}  // namespace tcwatch
