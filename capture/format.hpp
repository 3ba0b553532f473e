// The layout of a capture file. docs/internals/capture-format.md says how old files stay readable.
#pragma once

#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "capture/call.hpp"

namespace tcwatch::capture {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::string_view kMagic{"\x89TCWATCH", 8};
// A capture starts at the first, and takes the second with its first unheard call or OperatorRecord,
// which a reader of the first would misread.
inline constexpr std::uint32_t kFirstVersion = 1, kVersion = 2;

// Records fill whole blocks, so that the counters of two threads never share a cache line.
inline constexpr std::size_t kBlock = 64;
inline constexpr std::size_t kLongestText = std::size_t{32} * 1024;

// A record's offset in blocks. Records name only earlier ones; 0 names none, or the empty text.
using Id = std::uint32_t;

// A running process brings its capture up to date this often.
inline constexpr std::chrono::seconds kCopyEvery{10};

enum Flag : std::uint32_t {
  kFinished = 1,  // the process reached exit()
  kDryRun = 2,
  kTimed = 4,     // every launch should have a duration
  kLostWork = 8,  // for when there is no memory left to store a warning
};

TCWATCH_ENUM(Ending, unknown, exited, killed)

struct Header {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t flags;
  std::uint64_t length;  // in bytes; raised only once a record is whole
  std::uint64_t dropped_records;
  std::int64_t start_time_ns;
  // Bytes of their own, since a signal handler or another process may set them.
  Ending ending;
  std::uint8_t status;   // the exit code, or the signal
  std::uint8_t stopped;  // on purpose, by its parent or a --stop option, so that `status` is no failure
  std::uint8_t current;  // 0 in a periodic copy of the live file
  std::uint32_t unused;
  std::int64_t alive_time_ns;  // when it was last known to run; 0 in older captures
};
static_assert(sizeof(Header) <= kBlock);

TCWATCH_ENUM(RecordType, padding, text, property, device, activity, op, calls, launches, launch_config, code,
             site, pooled_work, kernel_name, weighted, unused, untimed, caller, layer, region, in_region,
             replayed, follower, kernel_code, framework_operator, steps)

// Comes before each record's body.
struct RecordHead {
  std::uint32_t type;
  std::uint32_t size;  // of the body; a text's body is its bytes
};

constexpr std::size_t record_bytes(std::size_t body_size) {
  return (sizeof(RecordHead) + body_size + kBlock - 1) / kBlock * kBlock;
}

// A warning's key is its code.
TCWATCH_ENUM(Topic, process, library, environment, warning, label)
TCWATCH_ENUM(ProcessKey, run_id, host, pid, rank, framework, framework_version, live_path, trace, path)

struct PropertyRecord {
  static constexpr RecordType kType = RecordType::property;
  std::uint32_t topic;
  Id key, value;
};

struct DeviceRecord {
  static constexpr RecordType kType = RecordType::device;
  std::int32_t ordinal;
  Id name, uuid;
  std::int32_t capability, sm_count, max_threads_per_sm, registers_per_sm, shared_per_sm;
};

struct ActivityRecord {
  static constexpr RecordType kType = RecordType::activity;
  std::int64_t device;
  std::uint64_t busy_ns, window_ns;
};

// One whose kind is `kernel` is no library call. It holds the launches of a framework's operator, or of
// trials.
struct OpRecord {
  static constexpr RecordType kType = RecordType::op;
  Call call;
  Id api;
  // The operator that it is, or ran inside: its name, and a line `SIZES;TYPE;VALUE;STRIDES` for each
  // argument.
  Id framework_operator;
};

// A framework's operator with one set of arguments. It owns the kernels that it launches outside any call.
struct OperatorRecord {
  static constexpr RecordType kType = RecordType::framework_operator;
  Id description;
  // Both are set at the end of its first call. The text may come later in the file.
  Id results;  // a line for each, as for the arguments
  std::uint32_t launches;
};

// Written at the first matrix call. Kernels get new counters there, which tells start-up from later work.
struct StepsRecord {
  static constexpr RecordType kType = RecordType::steps;
  std::uint64_t count;             // of the optimiser
  std::int64_t first_ns, last_ns;  // when those steps ended
  std::uint64_t uncounted;         // some were replayed from a graph
};

// One thread's counters for an operation.
struct CallsRecord {
  static constexpr RecordType kType = RecordType::calls;
  Id op;
  std::int32_t failure;  // the status of the last call that failed
  std::uint64_t calls, failed, captured;
  Id earlier;  // the record that this one takes over from, whose counts stand
  std::uint32_t unused;
  std::uint64_t unwatched;  // calls that ran while CUPTI was not ours
  std::uint64_t unheard;    // calls that ran while its launch callbacks were paused
};

// The least that a record holds. What a release did not write yet reads as 0.
template <class Body>
inline constexpr std::size_t kShortest = sizeof(Body);
template <>
inline constexpr std::size_t kShortest<CallsRecord> = offsetof(CallsRecord, earlier);

// The work of one thread's calls in a pool, whose sizes differ.
struct PooledWorkRecord {
  static constexpr RecordType kType = RecordType::pooled_work;
  Id op;
  std::uint32_t unused;
  std::uint64_t multiply_adds;  // the bits of a double
};

// One thread's counters for a kernel, inside an operation or a framework's operator, or (op 0) outside any.
struct LaunchesRecord {
  static constexpr RecordType kType = RecordType::launches;
  Id op, name;
  std::int32_t device;
  std::uint32_t pooled;
  std::uint64_t launches, timed_launches, time_ns;
  // Raised by any thread: launches that were not counted as they were made, such as a graph's.
  std::uint64_t later_launches, replayed_calls;
};

struct LaunchConfigRecord {
  static constexpr RecordType kType = RecordType::launch_config;
  Id launches;
  LaunchConfig config;
};

// What one module holds under a kernel's name. Several modules may each add one.
struct CodeRecord {
  static constexpr RecordType kType = RecordType::code;
  Id name;
  std::int32_t device;
  std::uint32_t families, instructions;
  std::uint16_t sm;  // 0 if the code could not be read
  std::uint16_t source_sm;
  char suffix;
  std::uint8_t multiply_loop;
  std::uint16_t unused;

  // Kernels of one name are counted apart if they differ in this. Never 0.
  unsigned kind() const { return sm == 0 ? 1 : families != 0 ? 2 : multiply_loop != 0 ? 3 : 4; }
};

struct SiteRecord {
  static constexpr RecordType kType = RecordType::site;
  Id subject;  // an op, or the launches of a kernel outside any
  Id file, function, range;
  Id scopes;  // innermost first, one a line
  Id phase;
  std::int32_t line;
};

// For a kernel whose name was not known at its first launch.
struct KernelNameRecord {
  static constexpr RecordType kType = RecordType::kernel_name;
  Id launches, name;
};

// Which of the modules with a kernel's name its launches ran.
struct KernelCodeRecord {
  static constexpr RecordType kType = RecordType::kernel_code;
  Id launches, code;
};

// The launches that were seen in a counter's calls, or after one and before the next call. They tell what its
// unheard calls brought.
struct FollowerRecord {
  static constexpr RecordType kType = RecordType::follower;
  Id calls, launches;
  std::uint64_t count, weighted;  // the second as in a WeightedRecord
};

// What a sampled run's windows suggest of the rest: each measurement, added once for each launch outside its
// window that it stands for.
struct WeightedRecord {
  static constexpr RecordType kType = RecordType::weighted;
  Id subject;  // launches, calls, or a device's activity
  std::uint32_t unused;
  std::uint64_t amount, time_ns;  // launches and their time, calls, or a span and its busy time
};

// Launches inside a sampled run's windows that got no duration.
struct UntimedRecord {
  static constexpr RecordType kType = RecordType::untimed;
  std::uint64_t launches;
};

// More of a site: the installed library's line beneath it, and the packages on the stack, one a line.
struct CallerRecord {
  static constexpr RecordType kType = RecordType::caller;
  Id site, counters;
  Id file, function, packages;
  std::int32_t line;
  std::uint32_t by_inductor;
};

// How much of the work of a calls or launches record was in a layer, or (name 0) in none, going by samples.
struct LayerRecord {
  static constexpr RecordType kType = RecordType::layer;
  Id counters, name, type;
  std::uint32_t unused;
  std::uint64_t sightings;
};

inline constexpr std::size_t kDeepestRegion = 32;

struct RegionRecord {
  static constexpr RecordType kType = RecordType::region;
  Id parent, name;
};

// Work in a region has counters of its own.
struct InRegionRecord {
  static constexpr RecordType kType = RecordType::in_region;
  Id counters, region;
};

// Those of a graph's launches that were made in another region than it was captured in, or (region 0) in
// none.
struct ReplayedRecord {
  static constexpr RecordType kType = RecordType::replayed;
  Id launches, region;
  std::uint64_t count, calls;
};

}  // namespace tcwatch::capture
