// Starts, flushes and stops the shim's use of CUPTI. Each is safe from any thread, in any state.
#pragma once

#include <atomic>
#include "capture/host/loader.hpp"
#include "capture/live/counter.hpp"
#include "capture/live/session.hpp"

namespace tcwatch::cupti {

// Only the first call does anything. A failure becomes a warning. `driver` is from inside its cuInit.
enum class Caller { library, driver };
void start(Caller caller);

// Whether CUPTI announces kernels' launches to the shim. listener.hpp explains the last two.
enum class Hearing : std::uint8_t { nothing, always, for_now, paused };
inline constinit std::atomic<Hearing> hearing = Hearing::nothing;
inline constinit std::atomic<bool> called_lately = false;

// The slow halves of the next two.
void begin_call_while_listening(live::CallCounter& counter);
void end_call_while_listening(live::CallCounter& counter, bool ran);
void count_unheard_calls(std::uint64_t calls);

// Around each library call. In a pause, one that was `heard` before does not read its counter.
inline void begin_call(live::CallCounter& counter, bool heard) {
  const Hearing now = hearing.load(std::memory_order_relaxed);
  live::this_thread.unheard = now == Hearing::paused;
  if (now < Hearing::for_now) return;
  if (!called_lately.load(std::memory_order_relaxed)) called_lately = true;
  if (now != Hearing::paused || !heard) begin_call_while_listening(counter);
}

inline void end_call(live::CallCounter& counter, capture::CallsRecord& record, bool ran) {
  constexpr std::uint64_t kBatch = 64;
  static constinit thread_local std::uint64_t unheard_calls = 0;
  const Hearing now = hearing.load(std::memory_order_relaxed);
  if (live::this_thread.unheard) {
    if (ran) live::add(record.unheard);
    if (++unheard_calls % kBatch == 0) count_unheard_calls(kBatch);
  } else if (now >= Hearing::for_now) {
    end_call_while_listening(counter, ran);
  } else if (now == Hearing::nothing && ran) {
    live::add(record.unwatched);
  }
}

// The CUPTI that the shim has started, if any. Only one copy can be attached to the driver.
const host::Scope* library_in_use();

// Waits for CUPTI, and not for the GPU. Forced, it also takes the records of kernels that have not finished.
enum class Flush { finished, forced };
void flush(Flush how);

// CUPTI has one subscriber and one taker of activity records. A profiler is about to ask for this much.
enum class Claim { records, everything };
void step_aside(Claim claim);

}  // namespace tcwatch::cupti
