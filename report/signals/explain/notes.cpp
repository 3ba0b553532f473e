#include "report/signals/explain/notes.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "gpus/catalogue.hpp"
#include "report/names/kernel_name.hpp"
#include "report/signals/explain/pattern.hpp"
#include "report/signals/quantities.hpp"

namespace tcwatch {
namespace {

constexpr double kMostlyActive = 0.8;
constexpr double kHighOccupancy = 0.75;
constexpr std::size_t kNameLength = 60;
constexpr std::size_t kMaxProvenanceNotes = 4;

struct Wording {
  std::string_view headline;
  std::string_view meaning;
};

Wording wording_of(Pattern pattern) {
  switch (pattern) {
    case Pattern::tensor_idle:
      return {"The GPU is busy, but its Tensor Cores are nearly idle",
              "Utilisation only says that some kernel was running: the work is being done on CUDA cores."};
    case Pattern::small_kernels:
      return {"Kernels are running, but most of the GPU has no work",
              "Utilisation only says that some kernel was running, and these leave most SMs empty. That "
              "suggests small batches, tiny kernels or waiting on communication, which matter more here than "
              "Tensor Cores do."};
    case Pattern::tensor_partial:
      return {"Tensor Cores are in use, but for less of the time than in a well-fed job",
              "Above about 30% is healthy. Less is normal where memory-bound work or communication takes "
              "much of the time, and can also hide layers that miss Tensor Cores."};
    case Pattern::too_short:
      return {"The GPU computed for too few samples to tell",
              "That is too short a window to judge Tensor Core use by. It takes 10 samples."};
    case Pattern::tensor_busy:
      return {"Tensor Core activity looks healthy",
              "Above about 30% in compute phases is healthy; even a job that does nothing but multiply stays "
              "under 100%."};
    case Pattern::tensor_not_sampled:
      return {"This log cannot show whether Tensor Cores are used",
              "Utilisation only says that some kernel was running, and neither it nor power says anything of "
              "Tensor Cores, whose activity was not sampled."};
    case Pattern::idle:
      break;
  }
  return {"The GPU was mostly idle", "The job was waiting for something else, or ran on another GPU."};
}

std::string figures_of(const DeviceReading& reading) {
  if (reading.pattern == Pattern::idle) return "under 50% busy throughout";
  std::vector<std::string> parts;
  if (reading.gpu_activity) parts.push_back(percent_text(*reading.gpu_activity) + " utilisation");
  if (reading.sm_activity) parts.push_back(percent_text(*reading.sm_activity) + " SM activity");
  if (reading.tensor_activity) parts.push_back(percent_text(*reading.tensor_activity) + " tensor activity");
  if (parts.empty()) return "no activity counter";
  if (reading.computing_samples == reading.samples) return join(parts, ", ") + " throughout";
  const double computing =
      static_cast<double>(reading.computing_samples) / static_cast<double>(reading.samples);
  return formatted("{} while computing, which is {} of the log", join(parts, ", "), percent_text(computing));
}

// Idle Tensor Cores are a fault only in a job that multiplies.
std::string_view idle_tensor_cores(const Report& report, const Device& device,
                                   std::optional<bool> matrix_heavy) {
  if (gpus::has_tensor_cores(device.name, device.capability) == false) return "This GPU has no Tensor Cores.";
  if (!matrix_heavy)
    return "That is a fault only if the job is matrix-heavy, as most training is; the usual cause is then "
           "FP32 with TF32 and mixed precision off.";
  if (!*matrix_heavy) return "The recorded job does little matrix work, so for it this is no fault.";
  if (report.summary.diagnosis == Diagnosis::healthy)
    return "No costly miss was found in the recorded job, so check that the samples cover the same work.";
  return "The recorded job is matrix-heavy, so for it this is a fault, and the findings name the cause.";
}

// One note for each pattern, however many GPUs show it.
void add_counter_notes(const Report& report, const std::vector<DeviceReading>& readings,
                       std::optional<bool> matrix_heavy, std::vector<std::string>& notes) {
  for (auto first = readings.begin(), last = first; first != readings.end(); first = last) {
    last = std::ranges::upper_bound(readings, first->pattern, {}, &DeviceReading::pattern);
    const Device& device = report.devices[first->device];
    std::string note = device.ordinal ? formatted("GPU {}", *device.ordinal) : "The GPU";
    note += formatted(" shows {}", figures_of(*first));
    if (last - first > 1) note += formatted(" (and {} more like it)", last - first - 1);
    note += formatted(". {}", wording_of(first->pattern).meaning);
    if (first->pattern == Pattern::tensor_idle)
      note += formatted(" {}", idle_tensor_cores(report, device, matrix_heavy));
    notes.push_back(std::move(note));
  }
}

std::string next_step(Pattern pattern) {
  std::string note =
      "Counters cover the whole GPU and cannot name an operation. Next, run `tcwatch run -- COMMAND`, or "
      "pass a profiler trace to `tcwatch report`";
  if (pattern == Pattern::tensor_not_sampled)
    note += "; `dcgmi dmon -e 1002,1004` samples SM and tensor activity";
  return note + '.';
}

void add_activity_note(const Report& report, std::vector<std::string>& notes) {
  std::vector<const Signal*> all;
  for (const Signal& signal : report.signals) {
    if (signal.scope == SignalScope::process && signal.value && signal.window_ns) all.push_back(&signal);
  }
  if (all.empty()) return;
  const Signal& least = *std::ranges::min(all, {}, [](const Signal* signal) { return *signal->value; });
  notes.push_back(formatted(
      "At least one kernel ran for {} of the {} between the first kernel and the last{}. {}",
      percent_text(*least.value), duration_text(static_cast<double>(*least.window_ns)),
      all.size() > 1 ? formatted(" (the lowest of {} such figures)", all.size()) : "",
      *least.value >= kMostlyActive
          ? "Dashboards call that utilisation; it is the same whether or not the kernels use Tensor Cores."
          : "For the rest the GPU waited, for start-up, input, copies or the CPU, and faster kernels would "
            "not shorten that."));
}

void add_occupancy_note(const Report& report, std::vector<std::string>& notes) {
  const auto is_occupancy = [](const Signal& signal) {
    return signal.value &&
           (is(signal, Quantity::theoretical_occupancy) || is(signal, Quantity::achieved_occupancy));
  };
  auto found = std::ranges::find_if(report.signals, [&](const Signal& signal) {
    return is_occupancy(signal) && signal.scope == SignalScope::kernel;
  });
  if (found == report.signals.end()) found = std::ranges::find_if(report.signals, is_occupancy);
  if (found == report.signals.end()) return;
  std::string note = formatted("{} is {}", signal_label(*found), signal_value_text(*found));
  if (!found->kernel.empty()) note += formatted(" for {}", short_kernel_name(found->kernel, kNameLength));
  if (!found->limited_by.empty() && *found->value < 1)
    note += formatted(", limited by {}",
                      found->limited_by == "shared_memory" ? "shared memory" : found->limited_by);
  note +=
      ". Activity counts the time in which any kernel runs, and occupancy the warp slots filled meanwhile, "
      "so ";
  note += *found->value < kHighOccupancy
              ? "one can be high and the other low. Low occupancy is neither a fault nor spare capacity: "
                "fast matrix kernels keep few warps, each with many registers."
              : "neither shows that the work is efficient: a waiting warp fills a slot too.";
  notes.push_back(std::move(note));
}

std::string provenance(const Report& report, const Source& source) {
  const bool same_run =
      !source.run_id.empty() && std::ranges::any_of(report.sources, [&](const Source& other) {
        return other.kind == SourceKind::live && other.run_id == source.run_id;
      });
  if (same_run)
    return "NVML's samples and the verdicts come from the same run. The samples cover the whole GPU, other "
           "processes included, and belong to no one operation.";
  if (source.kind == SourceKind::ncu) {
    return formatted(
        "The counters in {} come from a separate run, in which Nsight Compute replayed each kernel alone. "
        "They describe those kernels, and no window of the other inputs.",
        source.path);
  }
  return formatted(
      "{} was recorded separately, and nothing shows that it covers the same run or the same period as the "
      "other inputs.",
      source.path);
}

void add_provenance_notes(const Report& report, std::vector<std::string>& notes) {
  if (report.sources.size() < 2) return;
  std::set<std::string> said;
  for (const Source& source : report.sources) {
    const bool counters = source.kind == SourceKind::ncu || source.kind == SourceKind::dcgm ||
                          source.kind == SourceKind::nvidia_smi || source.kind == SourceKind::nvml;
    if (!counters || said.size() == kMaxProvenanceNotes) continue;
    if (const auto [note, is_new] = said.insert(provenance(report, source)); is_new) notes.push_back(*note);
  }
}

}  // namespace

SignalNotes signal_notes(const Report& report, std::optional<bool> matrix_heavy) {
  SignalNotes result;
  const std::vector<DeviceReading> readings = device_readings(report);
  add_counter_notes(report, readings, matrix_heavy, result.notes);
  add_activity_note(report, result.notes);
  add_occupancy_note(report, result.notes);
  add_provenance_notes(report, result.notes);
  if (!readings.empty()) {
    result.headline = formatted("{}: {}.", wording_of(readings[0].pattern).headline, figures_of(readings[0]));
    if (report.ops.empty()) result.notes.push_back(next_step(readings[0].pattern));
  }
  return result;
}

}  // namespace tcwatch
