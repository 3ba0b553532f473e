// What a profiler saw, boiled down to a few words for each event. The trace readers fill it, in any order.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "report/import/timeline/recorded_arguments.hpp"
#include "report/import/timeline/text_table.hpp"
#include "report/model/run.hpp"

namespace tcwatch {

struct MatrixOperator;

// Readers keep times within this distance of 0, so that no sum or difference of two overflows.
inline constexpr Nanoseconds kFarthestTime = 4'000'000'000'000'000'000;
inline constexpr std::int64_t kNoCorrelation = -1;
inline constexpr std::int32_t kNoSequence = -1;

struct Interval {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
};

// A stretch of a host thread's time: a framework's operator, a named range or a Python function.
struct Span {
  Interval time;
  TextId name = kNoText;  // of an operator
  TextId arguments = kNoText;
  TextId place = kNoText;               // see Timeline::places
  std::int32_t sequence = kNoSequence;  // autograd's number, shared by an operator and its backward
};

struct Launch {
  Nanoseconds time = 0;
  std::int64_t correlation = kNoCorrelation;  // shared with the kernels that it started
};

struct HostThread {
  std::uint32_t process = 0;  // correlations and sequence numbers count within one process
  std::deque<Span> spans;
  std::deque<Launch> launches;
  std::vector<Interval> trials;    // in which an autotuner ran
  std::vector<Interval> compiled;  // in which Inductor's generated code ran
};

struct KernelRun {
  Interval time;  // one that ends before it starts has no duration
  std::int64_t correlation = kNoCorrelation;
  std::uint32_t process = 0;
  std::int32_t device = 0;  // the key in Timeline::devices
  TextId name = kNoText;
  TextId config = kNoText;  // see Timeline::config
  bool overlaps = false;    // another kernel on its device, for a tenth of its time or more
};

struct OperatorEvent {
  Interval time;
  std::string_view name;
  RecordedArguments arguments;
  std::string_view stack;  // Python frames, innermost first, between semicolons
  std::optional<std::int64_t> sequence;
};

struct OperatorTraits {
  const MatrixOperator* matrix = nullptr;
  bool backward = false;
  bool needs_values = false;  // of its scalar arguments
};

class Timeline {
 public:
  void add_operator(HostThread& thread, const OperatorEvent& event);
  void add_range(HostThread& thread, Interval time, std::string_view name);
  void add_python_function(HostThread& thread, Interval time, std::string_view frame);  // "f.py(12): name"

  TextId add_config(const LaunchConfig& config);
  std::optional<LaunchConfig> config(TextId id) const;

  std::deque<HostThread> threads;
  std::deque<KernelRun> kernels;
  std::map<std::int32_t, Device> devices;
  TextTable kernel_names;
  TextTable operator_names;
  TextTable arguments;
  std::vector<OperatorTraits> operator_traits{1};  // by name
  std::vector<Interval> profiler_steps;
  std::map<std::string, std::vector<Nanoseconds>, std::less<>>
      optimiser_steps;              // where each ends, by its name
  std::vector<CallSite> places{1};  // each has a line or a range

 private:
  bool note_automatic_range(HostThread& thread, Interval time, std::string_view name);
  TextId place_of_stack(std::string_view stack);

  TextTable configs_;
  TextTable stacks_;
  TextTable ranges_;
  std::vector<TextId> place_by_stack_{kNoText};
  std::vector<TextId> place_by_range_{kNoText};
  std::map<std::string, TextId, std::less<>> place_by_frame_;
};

}  // namespace tcwatch
