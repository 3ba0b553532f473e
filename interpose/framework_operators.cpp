// How python/tcwatch/_operators.py and its neighbours announce operators and steps.
#include "base/system.hpp"
#include "capture/live/counter.hpp"
#include "capture/live/trials.hpp"
#include "interpose/devices.hpp"
#include "interpose/handlers.hpp"
#include "interpose/lifecycle.hpp"

namespace tcwatch::interpose {
namespace {

using live::this_thread;

// From here on, launches are charged to the operator as they would be to a library call.
bool begin_operator(std::string_view description, int device, bool owns_kernels) {
  if (!live::Session::get().enabled() || this_thread.in_call) return false;
  // A KeyboardInterrupt can skip the end of the one before.
  this_thread.framework_operator = 0;
  this_thread.call = nullptr;
  start_watching(cupti::Caller::library);
  if (live::still_in_trial()) return false;
  live::ThreadCounters& counters = live::thread_counters();
  const capture::Id text = counters.framework_operator(description);
  if (text == 0) return false;
  if (owns_kernels) {
    const Call call{.device = device, .kind = OpKind::kernel};
    if (!charge_to(counters.call(nullptr, "", call, text, [&] { describe_devices(counters.recorder()); }))) {
      this_thread.call = nullptr;
      return false;
    }
    counters.recorder().end_start_up();
    cupti::begin_call(*this_thread.call, this_thread.call->heard);
  }
  this_thread.framework_operator = text;
  return true;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// Unless this returns 0, the same thread must call tcwatch_end_operator. An inner operator replaces an outer
// one.
int tcwatch_begin_operator(const char* description, int device, int owns_kernels) {
  bool begun = false;
  live::guarded([&] { begun = device >= 0 && begin_operator(description, device, owns_kernels != 0); });
  return begun ? 1 : 0;
}

void tcwatch_end_operator(int succeeded) {
  this_thread.framework_operator = 0;
  // One that raised an exception, such as for lack of memory, is no call.
  if (succeeded == 0) this_thread.call = nullptr;
  end_call(0);
}

// For any operator. Returns whether tcwatch_leave_operator should be given its results.
int tcwatch_enter_operator(const char* description) {
  live::guarded([&] {
    if (!live::Session::get().enabled()) return;
    start_watching(cupti::Caller::library);
    this_thread.around = live::thread_counters().described_operator(description);
    this_thread.launches_around = 0;
  });
  return this_thread.around.id != 0 && this_thread.around->results == 0 ? 1 : 0;
}

void tcwatch_leave_operator(const char* results) {
  const auto left = std::exchange(this_thread.around, {});
  if (left.id == 0 || results == nullptr) return;
  live::guarded([&] {
    live::store(left->launches, this_thread.launches_around);
    live::store(left->results, live::thread_counters().recorder().writer().text(results));
  });
}

void tcwatch_note_step(bool captured) {
  const live::Session* session = live::Session::existing();
  const live::Recorder* recorder = session != nullptr ? session->existing_recorder() : nullptr;
  if (recorder == nullptr || !recorder->has_started()) return;
  capture::StepsRecord& steps = *recorder->steps();
  live::store(steps.last_ns, now_ns());
  if (steps.count == 0) live::store(steps.first_ns, steps.last_ns);
  live::add(captured ? steps.uncounted : steps.count);
}
}
#pragma GCC visibility pop

}  // namespace tcwatch::interpose
