#include "cupti/windows.hpp"

#include "base/format.hpp"

namespace tcwatch::cupti {
namespace {

using namespace std::chrono_literals;
using host::Trace;
using live::Notice;
using live::Session;

// The longest that a thread of the job waits for one of ours.
constexpr auto kWaitForEdge = 250ms;
constexpr auto kWaitForCupti = 3s;

// A device buffer holds 100,000 records in 3 MB. CUPTI has been seen never to reuse them, and then to give no
// times once the pool is full, so the cap must hold the whole budget. The default is 250.
constexpr std::size_t kMostDeviceBuffers = Schedule::kBudget / 100'000 + 2;

// In CUDA 13.0 before update 1, disabling kernel records can deadlock.
bool can_switch_off(const Library& cupti) {
  return cupti.cuptiActivityDisable && (cupti.version() != 130000 || Session::get().dry_run());
}

// CUDA 12.4 and 12.5 may send no callbacks until some kind of record is on. This kind has one for each GPU.
constexpr auto kCheapestKind = CUPTI_ACTIVITY_KIND_DEVICE;
bool needs_some_kind(const Library& cupti) {
  return cupti.version() == 22 || cupti.version() == 23;
}

void on_own_thread(std::chrono::milliseconds patience, std::function<void()> work) {
  host::finishes_within(patience, [work = std::move(work)] {
    const OwnCalls own;
    live::guarded(work);
  });
}

}  // namespace

Trace Windows::start(Trace asked, CUpti_BuffersCallbackRequestFunc request,
                     CUpti_BuffersCallbackCompleteFunc complete) {
  Trace level = asked;
  if (level == Trace::sampled && !can_switch_off(library_)) {
    level = Trace::kernels;
    Session::get().warn(
        Notice::timing_off,
        formatted("CUPTI {} cannot safely switch kernel records off, so kernels are seen but not timed. "
                  "Upgrade it to 13.0 update 1 or later, or set TCWATCH_TRACE=full for a short job.",
                  library_.version_text()));
  }
  if (level == Trace::kernels && !needs_some_kind(library_)) return level;

  std::size_t size = sizeof kMostDeviceBuffers, limit = kMostDeviceBuffers;
  if (level == Trace::sampled)
    library_.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, &size, &limit);
  int status = library_.cuptiActivityRegisterCallbacks.status(request, complete);
  has_buffers_ = status == 0;
  if (has_buffers_ && needs_some_kind(library_)) library_.cuptiActivityEnable(kCheapestKind);
  if (level == Trace::kernels) return level;
  if (status == 0) status = start_records(level == Trace::sampled);
  if (status == 0) return level;
  Session::get().warn(Notice::cupti_error,
                      formatted("CUPTI cannot time kernels here: {}. Calls and kernels are still recorded. "
                                "TCWATCH_TRACE=kernels asks for no timing.",
                                library_.status_text(status)));
  return Trace::kernels;
}

int Windows::start_records(bool sampled) {
  timings_.start(sampled);
  const int status = switch_records(true);
  timing_ = status == 0;
  sampling_ = timing_ && sampled;
  if (sampling_) next_edge_ = schedule_.next_edge();
  return status;
}

// The phase in between tells a launch on another thread that its record may or may not come.
int Windows::switch_records(bool on) {
  ++phase_;
  if (on) listener_.resume(0);
  const auto& change = on ? library_.cuptiActivityEnable : library_.cuptiActivityDisable;
  const int status = change.status(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  phase_ += status == 0 ? 1 : 3;
  return status;
}

void Windows::launched(live::LaunchHistory& history, std::uint64_t kernels, WindowPhase at_entry,
                       std::uint32_t correlation) {
  const std::uint64_t position = timings_.count_launched(kernels);
  // A kernel that comes twice at the same distance marks a step, or a part of one.
  const std::uint64_t gap = position - live::load(history.position);
  if (gap == live::load(history.gap) && gap <= Schedule::kLongestStep &&
      gap > step_.load(std::memory_order_relaxed))
    step_ = gap;
  live::store(history.position, position);
  live::store(history.gap, gap);

  if (at_entry.records() && at_entry == phase()) timings_.expect_records(kernels);
  if (const WindowPhase now = phase(); now.may_record()) live::store(history.window, now.latest_window());
  if (position >= next_edge_.load(std::memory_order_relaxed)) request_edge(correlation + 1, false);
}

// An edge that cannot be made now is asked for again by the next launch.
void Windows::request_edge(std::uint32_t correlation, bool for_untimed_kernel) {
  if (!sampling_ || captures_.any() || edge_requested_.load() || edge_requested_.exchange(true)) return;
  on_own_thread(kWaitForEdge, [this, correlation, for_untimed_kernel] {
    if (const auto held = captures_.hold_off()) change_window(correlation, for_untimed_kernel);
    edge_requested_ = false;
  });
}

void Windows::change_window(std::uint32_t correlation, bool for_untimed_kernel) {
  if (!sampling_) return;
  const std::uint64_t position = timings_.launched();
  const bool due = position >= schedule_.next_edge();
  if (schedule_.is_open()) {
    if (due) close_window();
  } else if (due) {
    schedule_.open_regular(position, step_.exchange(0));
    open_window(correlation);
  } else if (for_untimed_kernel && schedule_.launches_for_extra_window() != Schedule::kNever) {
    schedule_.open_extra(position);
    open_window(correlation);
  }
  next_edge_ = schedule_.next_edge();
  launches_for_extra_window_ = schedule_.launches_for_extra_window();
}

void Windows::open_window(std::uint32_t correlation) {
  // So that the last window's records are not held up in a buffer with this one's.
  if (timings_.records_outstanding()) flush_records(Flush::finished);
  timings_.open_window(correlation, schedule_.weight());
  weight_ = schedule_.weight();
  if (const int status = switch_records(true)) stop_after_error(status);
}

// Kernels that are still running complete their records later.
void Windows::close_window() {
  weight_ = 1;
  if (const int status = switch_records(false)) return stop_after_error(status);
  timings_.close_window(schedule_.close(timings_.launched()));
}

void Windows::stop_after_error(int status) {
  stop_edges();
  listener_.end_pauses();
  // After a fatal error, that has been told already.
  if (!has_buffers_) return;
  Session::get().warn(Notice::cupti_error,
                      formatted("CUPTI could not switch kernel records on or off: {}. No more windows were "
                                "opened. TCWATCH_TRACE=kernels asks for no timing.",
                                library_.status_text(status)));
}

void Windows::stop_edges() {
  sampling_ = false;
  next_edge_ = launches_for_extra_window_ = Schedule::kNever;
}

void Windows::flush_records(Flush how) {
  if (!has_buffers_) return;
  library_.cuptiActivityFlushAll(how == Flush::forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  timings_.count_dropped();
}

void Windows::flush(Flush how) {
  const OwnCalls own;
  if (how == Flush::forced) stop_edges();
  // Read first, since other threads may still be launching.
  const std::uint64_t expected = timings_.records_expected();
  if (timing_ && (phase().may_record() || timings_.records_outstanding())) {
    if (const auto held = captures_.hold_off()) {
      flush_records(how);
      // Kernels that no callback announces fill a window too.
      if (schedule_.is_open()) change_window(0, false);
    }
  }
  if (how == Flush::forced) timings_.count_missing(expected);
}

void Windows::flush_before_context_ends() {
  if (timing_) on_own_thread(kWaitForCupti, [this] { flush(Flush::finished); });
}

// A buffer of ours that CUPTI still held would take the profiler's first records, and be thrown away by it.
bool Windows::hand_over() {
  stop_edges();
  const bool was_timing = timing_.exchange(false);
  if (!has_buffers_) return was_timing;
  if (const auto held = captures_.hold_off(kWaitForCupti)) {
    // Here, since this thread may hold the loader's lock.
    const host::Scope driver = driver_scope();
    on_own_thread(kWaitForCupti, [this, driver, was_timing] {
      if (phase().records() && can_switch_off(library_)) switch_records(false);
      if (needs_some_kind(library_)) library_.cuptiActivityDisable(kCheapestKind);
      if (was_timing) contexts_.synchronize(driver, [this] { return has_buffers_ && !captures_.any(); });
    });
    on_own_thread(kWaitForCupti, [this] { flush_records(Flush::forced); });
  }
  abandon();
  return was_timing;
}

void Windows::abandon() {
  stop_edges();
  has_buffers_ = timing_ = false;
  phase_ = phase().latest_window() * 4;
  timings_.stop();
}

}  // namespace tcwatch::cupti
