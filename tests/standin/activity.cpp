// CUPTI's activity records.
#include <pthread.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <list>
#include <mutex>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "tests/standin/model.hpp"

namespace standin {
namespace {

// Longer than any header says, as in a later CUPTI: only cuptiActivityGetNextRecord knows the size.
struct Record {
  CUpti_ActivityKernel10 kernel{};
  std::array<std::uint64_t, 3> later_fields{};
};

constexpr std::uint64_t kRecordsPerDeviceBuffer = 100'000;
constexpr std::uint64_t kTicksPerNanosecond = 3;

struct Buffer {
  std::uint8_t* memory = nullptr;
  std::size_t size = 0;
  std::vector<Record> records;
  std::vector<std::size_t> unfinished;

  // One place is kept for a record of another kind.
  bool full() const { return (records.size() + 2) * sizeof(Record) > size; }
};

struct Activity {
  std::mutex mutex;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::set<CUpti_ActivityKind> kinds;
  bool counts_ticks = false;
  std::size_t dropped = 0;
  std::list<Buffer> buffers;
  std::set<std::string> names;
  struct Clock {
    std::uint64_t start = 0, end = 1'000'000'000;
  };
  std::array<Clock, 2> clocks;
  std::uint64_t percent = 100, gap_ns = 1000;
  StandinTotals totals{.pool_limit = 250};
  // Held while a buffer is handed back, so that a flush waits for it.
  std::mutex delivering;

  bool records_kernels() const {
    return kinds.contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) && !cupti_is_closed();
  }
};
Activity& activity() {
  static Activity& made = *new Activity();
  return made;
}

[[gnu::constructor]] void lock_across_forks() {
  const auto unlock = [] { activity().mutex.unlock(); };
  pthread_atfork([] { activity().mutex.lock(); }, unlock, unlock);
}

std::unique_lock<std::mutex> enter_activity() {
  enter_cupti();
  return std::unique_lock(activity().mutex);
}

void forbid_during_capture() {
  if (any_stream_captures()) violation("records were switched or flushed while a stream was capturing");
}

void hang_if(std::string_view fault) {
  if (has_fault(fault)) std::this_thread::sleep_for(std::chrono::hours(1));
}

// The latest record first, among records of another kind.
void deliver(Buffer& buffer, CUpti_BuffersCallbackCompleteFunc complete, bool in_ticks) {
  for (const std::size_t index : buffer.unfinished) buffer.records[index].kernel.end = 0;
  for (Record& record : buffer.records) {
    record.kernel.start *= in_ticks ? kTicksPerNanosecond : 1;
    record.kernel.end *= in_ticks ? kTicksPerNanosecond : 1;
  }
  buffer.records.emplace_back().kernel.kind = CUPTI_ACTIVITY_KIND_MEMSET;
  std::ranges::reverse(buffer.records);
  std::memcpy(buffer.memory, buffer.records.data(), buffer.records.size() * sizeof(Record));
  complete(nullptr, 0, buffer.memory, buffer.size, buffer.records.size() * sizeof(Record));
}

enum class Which { full, finished, all };

void hand_back(Which which) {
  Activity& self = activity();
  const std::lock_guard one_at_a_time(self.delivering);
  std::unique_lock lock(self.mutex);
  std::list<Buffer> ready;
  for (auto next = self.buffers.begin(); next != self.buffers.end();) {
    const auto buffer = next++;
    if (which == Which::all || (buffer->unfinished.empty() && (which == Which::finished || buffer->full())))
      ready.splice(ready.end(), self.buffers, buffer);
  }
  const auto [complete, in_ticks] = std::pair(self.complete, self.counts_ticks);
  lock.unlock();
  for (Buffer& buffer : ready) deliver(buffer, complete, in_ticks);
}

Buffer& open_buffer(Activity& self) {
  if (!self.buffers.empty() && !self.buffers.back().full()) return self.buffers.back();
  Buffer& buffer = self.buffers.emplace_back();
  std::size_t most_records = 1;
  self.request(&buffer.memory, &buffer.size, &most_records);
  if (buffer.memory == nullptr || reinterpret_cast<std::uintptr_t>(buffer.memory) % 8 != 0 || buffer.full() ||
      most_records != 0) {
    violation("an activity buffer must have room, be aligned to 8 bytes, and have no limit on its records");
  }
  return buffer;
}

Record record_of(Activity& self, const Kernel& kernel) {
  Activity::Clock& clock = self.clocks.at(current_device());
  const std::uint64_t duration = kernel.duration_ns * self.percent / 100;
  if ((kernel.quirks & kStandinOverlaps) == 0) clock.start = clock.end + self.gap_ns;
  clock.end = std::max(clock.end, clock.start + duration);
  const bool pool_is_full = self.totals.records >= self.totals.pool_limit * kRecordsPerDeviceBuffer;
  const bool timed = (kernel.quirks & kStandinZeroTime) == 0 && !pool_is_full;
  Record record;
  CUpti_ActivityKernel10& k = record.kernel;
  k.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  k.start = timed ? clock.start : 0;
  k.end = timed ? clock.start + duration : 0;
  k.deviceId = current_device();
  k.gridX = static_cast<int>(kernel.grid_x());
  k.gridY = 2;
  k.gridZ = 1;
  k.blockX = 128;
  k.blockY = 1;
  k.blockZ = 1;
  k.registersPerThread = 64;
  k.staticSharedMemory = 2048;
  k.dynamicSharedMemory = 1024;
  k.name = self.names.insert(kernel.name).first->c_str();
  return record;
}

void end_unfinished_now() {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  for (Buffer& buffer : activity().buffers) {
    for (const std::size_t index : std::exchange(buffer.unfinished, {}))
      buffer.records[index].kernel.end = now.count();
  }
}

}  // namespace

bool any_kind_enabled() {
  const std::lock_guard lock(activity().mutex);
  return !activity().kinds.empty();
}

bool run_unrecorded(std::uint64_t kernels) {
  const std::lock_guard lock(activity().mutex);
  if (activity().records_kernels()) return false;
  activity().totals.kernels += kernels;
  return true;
}

void run(const Kernel& kernel, std::uint32_t correlation, std::uint32_t graph, std::uint64_t node) {
  Activity& self = activity();
  std::unique_lock lock(self.mutex);
  ++self.totals.kernels;
  if (!self.records_kernels()) return;
  Record record = record_of(self, kernel);
  if ((kernel.quirks & kStandinDropped) != 0) return void(++self.dropped);
  ++self.totals.records;
  record.kernel.correlationId = correlation;
  record.kernel.graphId = graph;
  record.kernel.graphNodeId = node;
  Buffer& buffer = open_buffer(self);
  if ((kernel.quirks & kStandinUnfinished) != 0) buffer.unfinished.push_back(buffer.records.size());
  buffer.records.push_back(record);
  const bool full = buffer.full();
  lock.unlock();
  if (full) std::thread(hand_back, Which::full).join();
}

void wait_for_gpu() {
  const std::lock_guard lock(activity().mutex);
  ++activity().totals.waits;
  for (Buffer& buffer : activity().buffers) buffer.unfinished.clear();
}

}  // namespace standin

using namespace standin;

void standin_set_pace(unsigned percent, std::uint64_t gap_ns) {
  const std::lock_guard lock(activity().mutex);
  activity().percent = percent;
  activity().gap_ns = gap_ns;
}

void standin_totals(StandinTotals* totals) {
  const std::lock_guard lock(activity().mutex);
  *totals = activity().totals;
  totals->launch_callbacks = launch_callbacks;
  totals->function_callbacks = function_callbacks;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  const auto lock = enter_activity();
  activity().request = request;
  activity().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc /*clock*/) {
  const auto lock = enter_activity();
  activity().counts_ticks = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, std::size_t* size, void* value) {
  const auto lock = enter_activity();
  if (attribute != CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT || *size != sizeof(std::size_t))
    return CUPTI_ERROR_INVALID_PARAMETER;
  activity().totals.pool_limit = *static_cast<std::size_t*>(value);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const auto lock = enter_activity();
  forbid_during_capture();
  if (kind == CUPTI_ACTIVITY_KIND_KERNEL) violation("KERNEL records serialise the GPU");
  if (has_fault("no_activity") || activity().request == nullptr) return CUPTI_ERROR_NOT_COMPATIBLE;
  if (has_fault("late_end")) end_unfinished_now();
  if (activity().kinds.insert(kind).second && kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
    ++activity().totals.windows;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  hang_if("hang_in_disable");
  const auto lock = enter_activity();
  forbid_during_capture();
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && cupti_version() == 130000)
    violation("this CUPTI deadlocks when kernel records are disabled");
  if (has_fault("no_disable")) return CUPTI_ERROR_UNKNOWN;
  activity().kinds.erase(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flag) {
  enter_cupti();
  forbid_during_capture();
  hang_if("hang_in_flush");
  hand_back((flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0 ? Which::all : Which::finished);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t valid_bytes,
                                       CUpti_Activity** record) {
  std::uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + sizeof(Record);
  if (next + sizeof(Record) > buffer + valid_bytes) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, std::uint32_t /*stream*/,
                                              std::size_t* dropped) {
  const auto lock = enter_activity();
  *dropped = std::exchange(activity().dropped, 0);
  return CUPTI_SUCCESS;
}
