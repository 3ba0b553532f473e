#include "cupti/timings.hpp"

#include <algorithm>
#include <chrono>

#include "capture/live/counter.hpp"

namespace tcwatch::cupti {
namespace {

using namespace live;

// Enough for a host that has queued four times the work that the GPU has done.
constexpr std::size_t kWindowsKept = 48;

template <class... Numbers>
std::array<std::uint32_t, 3> extents(Numbers... numbers) {
  return {static_cast<std::uint32_t>(numbers)...};
}

}  // namespace

void Timings::start(bool sampled) {
  const std::lock_guard lock(mutex_);
  sampled_ = sampled;
}

void Timings::open_window(std::uint32_t correlation, std::uint64_t weight) {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  const std::lock_guard lock(mutex_);
  if (windows_.size() == kWindowsKept) windows_.pop_front();
  windows_.push_back({correlation, static_cast<std::uint64_t>(now.count()), weight});
}

void Timings::close_window(std::uint64_t launches) {
  std::unique_lock lock(mutex_);
  windows_.back().launches = launches;
  if (unannounced_ <= received_ / 100) return;
  lock.unlock();
  Session::get().warn(Notice::cupti_error,
                      "CUPTI gave records for kernels whose launch it had not announced, such as those in a "
                      "graph's conditional nodes. Outside windows they were not counted. TCWATCH_TRACE=full "
                      "counts them all.");
}

void Timings::read_buffer(std::uint8_t* buffer, std::size_t valid_bytes) {
  if (!buffers_.is_ours(buffer)) return;
  // No lock is held while CUPTI is called: it may hold its own while it calls us.
  std::vector<const KernelRecord*> records;
  CUpti_Activity* record = nullptr;
  while (!stopped_ && valid_bytes > 0 && library_.cuptiActivityGetNextRecord(buffer, valid_bytes, &record)) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || record->kind == CUPTI_ACTIVITY_KIND_KERNEL) {
      records.push_back(reinterpret_cast<const KernelRecord*>(record));
    }
  }
  if (!records.empty()) {
    Recorder& recorder = Session::get().recorder();
    const std::lock_guard lock(mutex_);
    if (counters_ == nullptr) counters_ = recorder.acquire_counters();
    for (const KernelRecord* each : records) add(*each);
    for (Window& window : windows_) publish_busy_time(window);
  }
  buffers_.release(buffer);
  count_dropped();
}

void Timings::add(const KernelRecord& record) {
  Window& window = window_of(record);
  KernelCounter* counter = counter_of(record, window);
  if (counter == nullptr) return;
  ++received_;
  ++window.records;
  if (record.name != nullptr) kernels_.name(writer(), *counter, record.name);
  store(counter->history.has_record, true);
  // CUPTI leaves a time at 0 when it could not take it, and the null device always does.
  if (record.start == 0 || record.end <= record.start) {
    count_untimed(1);
  } else if (!spans_later_opening(record, window)) {
    add_duration(*counter, record, window);
  }
}

// Some releases give a graph's records a wrong correlation id once records have been off. So an earlier
// window is believed only while it still lacks records.
Timings::Window& Timings::window_of(const KernelRecord& record) {
  auto window = std::prev(windows_.end());
  while (window != windows_.begin() && !at_or_after(record.correlationId, window->first_correlation))
    --window;
  return window->records < window->launches ? *window : windows_.back();
}

// Null for a launch that was counted, and whose counter is not known.
KernelCounter* Timings::counter_of(const KernelRecord& record, const Window& window) {
  Charge charge;
  if (record.graphId != 0 || record.graphNodeId != 0) {
    const Graphs::Recorded node = graphs_.recorded(record.graphNodeId, record.correlationId);
    if (node.counted_at_launch && node.charge.kernel != nullptr) return node.charge.kernel;
    charge = node.charge;
  } else if (KernelCounter* expected = correlations_.take(record.correlationId)) {
    return expected;
  } else if (correlations_.forgot()) {
    writer().count_dropped(1);
    return nullptr;
  } else if (window.opened_ns != 0) {
    // Its launch began on another thread just before the window opened.
    return nullptr;
  }
  if (charge.kernel == nullptr) {
    const Owner owner{0, static_cast<int>(record.deviceId)};
    charge.kernel = &kernels_.counter(
        *counters_, owner, {.name = record.name != nullptr ? record.name : "", .device = owner.device});
  }
  add_shared(charge.kernel->record->later_launches);
  if (charge.first_of_call) add_shared(charge.kernel->record->replayed_calls);
  ++launched_;
  ++expected_;
  ++unannounced_;
  return charge.kernel;
}

// If records go off while a kernel runs, its end may be stamped only when they come on again.
bool Timings::spans_later_opening(const KernelRecord& record, const Window& window) const {
  return &window != &windows_.back() && std::ranges::any_of(windows_, [&](const Window& later) {
    return later.opened_ns > std::max(window.opened_ns, record.start) && later.opened_ns <= record.end;
  });
}

void Timings::add_duration(KernelCounter& counter, const KernelRecord& record, Window& window) {
  if (load(counter.record->timed_launches) == 0) {
    const LaunchConfig config{extents(record.gridX, record.gridY, record.gridZ),
                              extents(record.blockX, record.blockY, record.blockZ), record.registersPerThread,
                              static_cast<std::uint32_t>(record.staticSharedMemory) +
                                  static_cast<std::uint32_t>(record.dynamicSharedMemory)};
    writer().append(capture::LaunchConfigRecord{counter.record.id, config});
  }
  const std::uint64_t duration = record.end - record.start;
  live::add(counter.record->timed_launches);
  live::add(counter.record->time_ns, duration);
  add_weighted(writer(), counter.weighted, {.subject = counter.record.id, .amount = 1, .time_ns = duration},
               window.weight);
  window.devices[record.deviceId].batch.push_back({record.start, record.end});
}

// Each window has its own span, so the time between windows is neither busy nor idle.
void Timings::publish_busy_time(Window& window) {
  for (auto& [ordinal, seen] : window.devices) {
    if (seen.batch.empty()) continue;
    const std::uint64_t span_before = seen.busy.span_ns(), busy_before = seen.busy.busy_ns();
    seen.busy.add(seen.batch);
    const std::uint64_t span = seen.busy.span_ns() - span_before, busy = seen.busy.busy_ns() - busy_before;

    DeviceTime& device = devices_[ordinal];
    if (device.record.id == 0) device.record = writer().append(capture::ActivityRecord{ordinal});
    live::add(device.record->window_ns, span);
    live::add(device.record->busy_ns, busy);
    add_weighted(writer(), device.weighted, {.subject = device.record.id, .amount = span, .time_ns = busy},
                 window.weight);
  }
}

void Timings::count_dropped() {
  std::size_t dropped = 0;
  if (!stopped_ && library_.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped) && dropped > 0)
    Session::get().recorder().writer().count_dropped(dropped);
}

void Timings::count_missing(std::uint64_t expected) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t known = received_ + missing_;
  if (expected <= known) return;
  missing_ += expected - known;
  count_untimed(expected - known);
}

// With TCWATCH_TRACE=full every launch should have a time, so a reader needs no count. A dry run has none.
void Timings::count_untimed(std::uint64_t launches) {
  if (!sampled_ || Session::get().dry_run()) return;
  if (untimed_.id == 0) untimed_ = Session::get().recorder().writer().append(capture::UntimedRecord{});
  live::add(untimed_->launches, launches);
}

}  // namespace tcwatch::cupti
