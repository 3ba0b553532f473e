// How python/tcwatch/_operators.py announces the operators whose sizes no library call shows.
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
}
#pragma GCC visibility pop

}  // namespace tcwatch::interpose
