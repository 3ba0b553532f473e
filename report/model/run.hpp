// The one model that every reader produces and the judge consumes.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/model/op.hpp"
#include "report/model/signal.hpp"

namespace tcwatch {

TCWATCH_ENUM(SourceKind, live, dry_run, kineto, nsys, kernel_table, ncu, dcgm, nvidia_smi, nvml)
TCWATCH_ENUM(Framework, none, pytorch, jax, tensorflow, cupy, onnxruntime)

// How a process ended.
struct Exit {
  int code = 0;
  int signal = 0;  // that killed it, or 0

  bool failed() const { return code != 0 || signal != 0; }
};

// `stopped` is on purpose, by its parent or a stop rule. A process that is `killed` never reached its exit.
TCWATCH_ENUM(State, running, ended, stopped, killed)

struct Steps {
  std::uint64_t count = 0;
  std::optional<Nanoseconds> wall_time_ns;  // of one, where it was measured
};

// One process, trace or log.
struct Source {
  SourceKind kind = SourceKind::live;
  bool complete = true;        // false after a kill, a failure or dropped records
  std::optional<Trace> trace;  // empty for an import
  std::optional<Exit> exit;    // empty if not known, and for a process that was stopped on purpose
  std::optional<State> state;  // when it was read. Empty for an import
  std::string path;
  std::string run_id;                        // shared by the processes of one run
  std::optional<Nanoseconds> start_time_ns;  // since the epoch
  std::optional<Nanoseconds> end_time_ns;    // to within seconds after a kill; empty while it runs
  std::string host;
  std::optional<int> pid;
  std::optional<int> rank;
  Framework framework = Framework::none;
  std::string framework_version;
  std::map<std::string, std::string> libraries;    // "cublas", "cudnn", "cupti", "driver": "13.1.0"
  std::map<std::string, std::string> environment;  // only the named variables that bear on the result
  std::map<std::string, std::string> labels;       // the user's and the scheduler's: whose run it is
  double unlisted_ns = 0;                          // of the rows that a table leaves out
  std::optional<Steps> steps;
  bool sees_operators = false;  // a dry run that was told the sizes of all of them
  std::uint64_t dropped_records = 0;
  std::uint64_t untimed_in_windows = 0;  // launches that a sampled run meant to time, and got no time for
};

// The time in which at least one kernel ran, out of the span from the first start to the last end.
struct Activity {
  Nanoseconds busy_ns = 0;
  Nanoseconds window_ns = 0;
};

// A reader adds one with nothing filled in when the GPU was not recorded. 0 means "not known".
struct Device {
  std::string name;
  int capability = 0;  // 90 for 9.0
  std::string uuid;    // "GPU-..." or "MIG-...", as NVML spells it
  std::string host;
  std::optional<int> ordinal;
  int sm_count = 0;
  int max_threads_per_sm = 0;
  int registers_per_sm = 0;
  int shared_per_sm = 0;
  std::optional<Activity> activity;
};

struct Warning {
  // On the gate: part of the job was not seen, or a process's work could not be recorded or read at all.
  enum class Effect : std::uint8_t { none, work_unseen, work_lost };

  std::string code;
  std::string message;
  Effect effect() const;
  bool operator==(const Warning&) const = default;
};

// A reader gives one Run with one source for each file; merging joins them.
struct Run {
  std::vector<Source> sources;
  std::vector<Device> devices;
  std::vector<Op> ops;
  std::vector<Signal> signals;
  std::vector<Warning> warnings;
  std::string region;  // the one that it was narrowed to

  // Some source timed its kernels only in windows.
  bool sampled() const;
  // Part of the job was not seen.
  bool misses_work() const;
  // Says what kept the job, or its recording, from reaching the end. Empty if nothing did.
  std::string why_cut_short() const;
  Warning::Effect worst_warning() const;
  bool lost_work() const { return worst_warning() == Warning::Effect::work_lost; }
};

}  // namespace tcwatch
