#include "report/import/capture/capture_source.hpp"

#include <algorithm>
#include <climits>

#include "base/format.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/model/describe.hpp"

namespace tcwatch {
namespace {

using namespace capture;

constexpr std::size_t kLongestVersionList = 200;

std::optional<int> small_number(std::string_view text) {
  const auto number = parse_integer(text);
  return number && *number >= 0 && *number <= INT_MAX ? std::optional(static_cast<int>(*number))
                                                      : std::nullopt;
}

void set_process(Source& source, const std::string& key, const std::string& value) {
  const auto known = parse_enum<ProcessKey>(key);
  if (known == ProcessKey::run_id) source.run_id = value;
  if (known == ProcessKey::host) source.host = value;
  if (known == ProcessKey::pid) source.pid = small_number(value);
  if (known == ProcessKey::rank) source.rank = small_number(value);
  if (known == ProcessKey::framework)
    source.framework = parse_enum<Framework>(value).value_or(Framework::none);
  if (known == ProcessKey::trace) source.trace = parse_enum<Trace>(value);
  if (known == ProcessKey::framework_version) source.framework_version = value;
}

std::string process_name(const Source& source) {
  if (source.rank) return formatted("Rank {}", *source.rank);
  return source.pid ? formatted("Process {}", *source.pid) : "The process";
}

std::optional<Exit> exit_of(const Header& header) {
  if (header.stopped != 0) return std::nullopt;
  if (header.ending == Ending::exited) return Exit{.code = header.status};
  return header.ending == Ending::killed ? std::optional(Exit{.signal = header.status}) : std::nullopt;
}

// A capture's age alone would take a quick death for life, and its pid alone another process for this one.
State state_of(const Source& source, const Header& header) {
  constexpr std::chrono::nanoseconds kLongestSilence = 12 * kCopyEvery;
  if (header.stopped != 0) return State::stopped;
  if (header.ending == Ending::killed) return State::killed;
  if (header.ending == Ending::exited || (header.flags & kFinished) != 0) return State::ended;
  const bool gone = source.host == host_name() && !process_exists(source.pid.value_or(0));
  return gone || header.alive_time_ns < now_ns() - kLongestSilence.count() ? State::killed : State::running;
}

// Empty if it ran to its end, and all of it was recorded.
std::string why_incomplete(const Source& source, const Header& header, const CaptureState& state) {
  if (!state.whole) {
    return formatted(
        "The capture {} is cut short or damaged, and was read up to that point. A full disk or a "
        "partial copy does this.",
        source.path);
  }
  const bool up_to_date = header.current != 0 || state.live_path.empty();
  const bool finished = (header.flags & kFinished) != 0 || (header.ending == Ending::exited && up_to_date);
  const bool failed = source.exit && source.exit->failed();
  if (finished && !failed) return "";
  std::string what =
      failed ? formatted("{} {}, so the job did not finish.", process_name(source), describe(*source.exit))
             : formatted("{} {}.", process_name(source),
                         source.state == State::running ? "is still running"
                                                        : "ended without exit() (a signal or exec)");
  if (finished) return what;
  if (!up_to_date) {
    return formatted("{} This is a periodic copy; the latest state is in {} on {}.", what, state.live_path,
                     source.host);
  }
  return formatted("{} Every call that had returned is counted{}; the latest kernel times may be missing.",
                   what, state.from_live_file ? formatted(", from its live file {}", state.live_path) : "");
}

void warn_of_missing_times(Run& run, const Header& header) {
  const Source& source = run.sources.front();
  std::uint64_t untimed = 0;
  for (const Op& op : run.ops) {
    for (const Kernel& kernel : op.kernels) untimed += kernel.launches - kernel.timed_launches;
  }
  if ((header.flags & kTimed) == 0) untimed = source.untimed_in_windows;
  const std::string_view effect =
      source.trace == Trace::sampled ? "fewer launches stand for the rest" : "GPU times are too low";
  if (source.dropped_records > 0) {
    run.warnings.push_back(
        {"dropped_records",
         formatted("CUPTI dropped {}, so {}.", counted(source.dropped_records, "kernel record"), effect)});
  } else if (untimed > 0 && source.complete && source.kind == SourceKind::live) {
    run.warnings.push_back(
        {"untimed_launches",
         formatted("CUPTI gave no duration for {} of the kernel launches, so {}.", untimed, effect)});
  }
}

// Older captures do not count them, but a call that was watched launched a kernel.
void infer_unwatched_calls(Run& run) {
  const auto stopped = [](const Warning& w) { return w.code == "stepped_aside" || w.code == "cupti_error"; };
  if (run.sources.front().trace || std::ranges::none_of(run.warnings, stopped)) return;
  for (Op& op : run.ops)
    op.unwatched_calls = std::max(op.unwatched_calls, op.runs() - std::min(op.runs(), op.launches()));
}

void warn_if_pooled(Run& run) {
  std::uint64_t calls = 0, launches = 0;
  for (const Op& op : run.ops) {
    if (!op.pooled) continue;
    calls += op.calls;
    launches += op.launches();
  }
  if (calls + launches == 0) return;
  run.warnings.push_back(
      {"pooled",
       formatted("There were more distinct operations than a capture holds. The later ones ({}, {}) are "
                 "pooled with others of similar size, and judged by the first of each pool; the totals "
                 "include them.",
                 counted(calls, "call"), counted(launches, "launched kernel"))});
}

void warn_of_sizes_on_gpu(Run& run) {
  std::uint64_t calls = 0;
  for (const Op& op : run.ops) {
    const auto* gemm = std::get_if<GemmShape>(&op.shape);
    if (gemm != nullptr && gemm->groups > 0 && gemm->m == 0 && op.api == "cublasLtMatmul") calls += op.calls;
  }
  if (calls == 0) return;
  run.warnings.push_back(
      {"sizes_on_gpu", formatted("The FLOPs of {} to cuBLASLt are not known: the sizes of the "
                                 "groups are in GPU memory, and reading them would make the job wait.",
                                 counted(calls, "grouped call"))});
}

}  // namespace

void set_property(Run& run, Topic topic, const std::string& key, const std::string& value) {
  Source& source = run.sources.front();
  if (topic == Topic::process) set_process(source, key, value);
  if (topic == Topic::environment) source.environment[key] = value;
  if (topic == Topic::label) source.labels[key] = value;
  if (topic == Topic::warning) run.warnings.push_back({key, value});
  if (topic == Topic::library) {
    // A process can hold two versions of a library.
    std::string& versions = source.libraries[key];
    if (versions.size() < kLongestVersionList) versions += (versions.empty() ? "" : ", ") + value;
  }
}

void finish_source(Run& run, const Header& header, const CaptureState& state) {
  Source& source = run.sources.front();
  source.kind = (header.flags & kDryRun) != 0 ? SourceKind::dry_run : SourceKind::live;
  infer_unwatched_calls(run);
  if (!source.trace) {
    // Older captures hold only the variable, whose default was `full`.
    const auto variable = source.environment.find("TCWATCH_TRACE");
    const std::string asked = variable == source.environment.end() ? "" : to_lower(trim(variable->second));
    source.trace = parse_enum<Trace>(asked).value_or(Trace::full);
  }
  if (header.start_time_ns > 0) source.start_time_ns = header.start_time_ns;
  source.dropped_records = std::min<std::uint64_t>(header.dropped_records, std::uint64_t{1} << 48);
  const bool says_why = std::ranges::count(run.warnings, "internal_error", &Warning::code) > 0;
  const bool lost_work = says_why || (header.flags & kLostWork) != 0;
  if (lost_work && !says_why)
    run.warnings.push_back({"internal_error", "Some GPU work was not recorded, for lack of memory."});
  source.exit = exit_of(header);
  source.state = state_of(source, header);
  if (source.state != State::running && header.alive_time_ns > 0) source.end_time_ns = header.alive_time_ns;
  const std::string incomplete = why_incomplete(source, header, state);
  source.complete = incomplete.empty() && source.dropped_records == 0 && !lost_work;
  if (!incomplete.empty()) run.warnings.push_back({"incomplete", incomplete});
  for (Device& device : run.devices) device.host = source.host;
  warn_of_missing_times(run, header);
  warn_if_pooled(run);
  warn_of_sizes_on_gpu(run);
}

}  // namespace tcwatch
