#include "report/import/kineto/read_kineto.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "gpus/catalogue.hpp"
#include "report/import/kineto/events.hpp"
#include "report/import/stream/json_stream.hpp"
#include "report/import/timeline/to_run.hpp"

namespace tcwatch {
namespace {

using kineto::small_integer;
using Members = std::map<std::string, std::string, std::less<>>;

constexpr std::string_view kHowToRecord =
    "Record one with torch.profiler.profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA], "
    "record_shapes=True) and export_chrome_trace()";

// Past these the file is junk, and reading on would only take long.
constexpr std::uint64_t kMaxDamagedPlaces = 100'000;
constexpr std::uint64_t kMaxElementsWithoutEvent = 100'000;

Members members_of(JsonCursor& cursor) {
  Members members;
  cursor.members([&](std::string_view key) { members[std::string(key)] = unescaped(cursor.value()); });
  return members;
}

Device device_of(Members properties) {
  const auto number = [&](const char* key) {
    return std::max(small_integer(properties[key]).value_or(0), 0);
  };
  return {.name = properties["name"],
          .capability = gpus::capability_of(number("computeMajor"), number("computeMinor")),
          .sm_count = number("numSms"),
          .max_threads_per_sm = number("maxThreadsPerMultiprocessor"),
          .registers_per_sm = number("regsPerMultiprocessor"),
          .shared_per_sm = number("sharedMemPerMultiprocessor")};
}

class TraceReader {
 public:
  explicit TraceReader(InputStream& input)
      : input_(input),
        is_trace_(contains(input.head(), "\"traceEvents\"") ||
                  contains(input.head(), "\"deviceProperties\"")) {}

  Run read() {
    try {
      read_document();
    } catch (const JsonFault& fault) {
      stop_at(fault);
    }
    cut_off_ = cut_off_ || input_.ended_early();
    require_kernels();
    source_.complete = !cut_off_ && damaged_places_ == 0;
    source_.pid = events_.pid();
    source_.start_time_ns = start_time();
    Run run = to_run(timeline_, source_);
    if (cut_off_) {
      run.warnings.push_back(
          {"trace_cut_off", formatted("{} is cut off. The report covers the {} before that.", path(),
                                      counted(timeline_.kernels.size(), "kernel"))});
    }
    if (damaged_places_ > 0) {
      run.warnings.push_back(
          {"trace_damaged",
           formatted("{} is damaged, first near byte {}. What could not be read is left out.", path(),
                     first_damage_)});
    }
    return run;
  }

 private:
  const std::string& path() const { return input_.path(); }

  bool accept(char token) {
    return json_.piece([&](JsonCursor& cursor) { return cursor.accept(token); });
  }

  void read_document() {
    if (accept('[')) {
      read_events();
    } else if (accept('{')) {
      while (!accept('}')) {
        read_member(std::string(json_.piece([](JsonCursor& cursor) { return cursor.key(); })));
        accept(',');
      }
    }
    if (!json_.at_end()) note_damage();
  }

  void read_member(const std::string& key) {
    if (key == "traceEvents" && accept('[')) {
      is_trace_ = true;
      read_events();
    } else if (key == "deviceProperties" || key == "computeProperties") {
      read_devices();
    } else if (key == "distributedInfo") {
      const auto rank = small_integer(json_.piece(members_of)["rank"]);
      if (rank >= 0) source_.rank = rank;
    } else {
      count_idle_element();
      note_setting(key, json_.piece([](JsonCursor& cursor) {
        const std::string_view value = cursor.value();
        cursor.peek();  // a number may go on past the window
        return value;
      }));
    }
  }

  // Only these are taken: the others can hold the process's environment.
  void note_setting(std::string_view key, std::string_view value) {
    if (key == "host_name") source_.host = unescaped(value);
    const auto number = whole_number(value);
    if (!(number > 0)) return;
    if (key == "baseTimeNanoseconds" && *number <= kFarthestTime) base_time_ = number;
    if (key == "cupti_version") source_.libraries["cupti"] = std::to_string(*number);
    if (key == "cuda_runtime_version") source_.libraries["cuda_runtime"] = cuda_version_text(*number);
    if (key == "cuda_driver_version") source_.libraries["driver"] = cuda_version_text(*number);
  }

  void read_devices() {
    auto devices = json_.piece([](JsonCursor& cursor) {
      std::map<std::int32_t, Device> found;
      cursor.elements([&] {
        Members properties = members_of(cursor);
        if (const auto id = small_integer(properties["id"])) found[*id] = device_of(properties);
      });
      return found;
    });
    timeline_.devices.merge(devices);
  }

  void read_events() {
    for (bool ended = false; !ended;) {
      try {
        const kineto::Event event = json_.piece([&](JsonCursor& cursor) {
          cursor.accept(',');
          ended = cursor.accept(']');
          if (!ended && cursor.peek() != '{' && cursor.peek() != '[')
            throw JsonFault(JsonFault::Kind::malformed);
          return ended ? kineto::Event() : kineto::parse_event(cursor);
        });
        if (event.phase.empty()) {
          count_idle_element();
          continue;
        }
        is_trace_ = true;
        idle_elements_ = 0;
        events_.add(event);
      } catch (const JsonFault& fault) {
        if (fault.kind != JsonFault::Kind::malformed || !is_trace_) throw;
        note_damage();
        if (damaged_places_ > kMaxDamagedPlaces || !json_.skip_to_next_object()) throw;
      }
    }
  }

  void count_idle_element() {
    if (++idle_elements_ > kMaxElementsWithoutEvent) throw JsonFault(JsonFault::Kind::malformed);
  }

  void note_damage() {
    if (damaged_places_++ == 0) first_damage_ = json_.offset();
  }

  void stop_at(const JsonFault& fault) {
    const auto refuse = [&](const std::string& reason) {
      if (!is_trace_) throw NotAnInput("{} is not a profiler trace: {}", path(), reason);
      throw Error("cannot read {}: {}", path(), reason);
    };
    switch (fault.kind) {
      case JsonFault::Kind::text_ends:
        cut_off_ = true;
        break;
      case JsonFault::Kind::malformed:
        note_damage();
        break;
      case JsonFault::Kind::too_deep:
        refuse(formatted("it is nested more than {} levels deep", JsonCursor::kMaxDepth));
        break;
      case JsonFault::Kind::too_large:
        refuse(formatted("the value at byte {} is over the limit of {} MiB", json_.offset(),
                         JsonStream::kMaxPieceBytes >> 20));
    }
  }

  void require_kernels() const {
    if (!is_trace_)
      throw NotAnInput("{} is not a profiler trace or a tcwatch report. {}", path(), kHowToRecord);
    if (events_.saw_hip())
      throw NotAnInput("{} was recorded on an AMD GPU, which tcwatch does not cover", path());
    if (!timeline_.kernels.empty()) return;
    if (cut_off_) throw Error("{} is cut off before its first GPU kernel. {}", path(), kHowToRecord);
    if (damaged_places_ > 0) {
      throw Error("{} is damaged near byte {}, and no GPU kernel could be read. {}", path(), first_damage_,
                  kHowToRecord);
    }
    throw NothingRecorded("{} is a trace without GPU events: it holds no kernel. {}", path(), kHowToRecord);
  }

  // Old traces count from the epoch, and new ones from a base.
  std::optional<Nanoseconds> start_time() const {
    constexpr Nanoseconds kYear2015 = 1'420'070'400'000'000'000;
    const Nanoseconds first = timeline_.kernels.front().time.start;
    if (first >= kYear2015) return first;
    return base_time_ ? std::optional(*base_time_ + first) : std::nullopt;
  }

  InputStream& input_;
  JsonStream json_{input_};
  Timeline timeline_;
  kineto::EventSink events_{timeline_};
  Source source_{.kind = SourceKind::kineto, .path = input_.path()};
  std::optional<Nanoseconds> base_time_;
  bool is_trace_;
  bool cut_off_ = false;
  std::uint64_t damaged_places_ = 0;
  std::uint64_t first_damage_ = 0;
  std::uint64_t idle_elements_ = 0;
};

}  // namespace

bool may_be_kineto(std::string_view head) {
  // A log's lines may start with a bracket too.
  head = trim(head);
  if (!head.starts_with('{') && !head.starts_with('[')) return false;
  const std::string_view next = trim(head.substr(1)).substr(0, 1);
  return contains(head.front() == '{' ? "\"}" : "{[]", next);
}

Run read_kineto(InputStream& input) {
  return TraceReader(input).read();
}

}  // namespace tcwatch
