#include "cupti/listener.hpp"

#include <thread>

#include "cupti/windows.hpp"

namespace tcwatch::cupti {
namespace {

constexpr std::array kResourceEvents{
    CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, CUPTI_CBID_RESOURCE_MODULE_LOADED,
    CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,   CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,         CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING};

constexpr CUpti_CallbackId kKernelFunction = CUPTI_DRIVER_TRACE_CBID_cuKernelGetFunction;

// Launches that come this long after the last call are counted, and follow none.
constexpr std::chrono::milliseconds kSilence{100};
constexpr int kSilencesBeforeRest = 5;

constinit thread_local bool in_first_call = false;

}  // namespace

int Listener::enable(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool on) const {
  return library_.cuptiEnableCallback.status(on ? 1 : 0, subscriber_, domain, id);
}

// One by one, since an older CUPTI refuses the ids that it does not know.
int Listener::enable_launches(bool on) const {
  int essential = 0;
  for (const DriverCall& call : kDriverCalls) {
    const int status = call.launches_kernel() ? enable(CUPTI_CB_DOMAIN_DRIVER_API, call.id, on) : 0;
    if (call.id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) essential = status;
  }
  return essential;
}

int Listener::start(CUpti_SubscriberHandle subscriber) {
  const std::lock_guard lock(mutex_);
  subscriber_ = subscriber;
  for (const auto event : kResourceEvents) enable(CUPTI_CB_DOMAIN_RESOURCE, event, true);
  for (const DriverCall& call : kDriverCalls) {
    if (!call.launches_kernel() && call.id != kKernelFunction)
      enable(CUPTI_CB_DOMAIN_DRIVER_API, call.id, true);
  }
  enable(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020, true);
  enable(kStateDomain, kFatalError, true);
  const int status = enable_launches(true);
  if (status == 0) hearing = Hearing::always;
  return status;
}

void Listener::allow_pauses() {
  Hearing always = Hearing::always;
  hearing.compare_exchange_strong(always, Hearing::for_now);
}

void Listener::end_pauses() {
  const std::lock_guard lock(mutex_);
  if (hearing == Hearing::paused && enable_launches(true) != 0) hearing = Hearing::nothing;
  if (hearing != Hearing::nothing) hearing = Hearing::always;
}

bool Listener::stop() {
  const std::lock_guard lock(mutex_);
  return hearing.exchange(Hearing::nothing) != Hearing::nothing;
}

void Listener::resume(std::int64_t launches) {
  if (hearing < Hearing::for_now) return;
  const std::lock_guard lock(mutex_);
  launches_before_pause_ = std::max(launches, launches_before_pause_.load());
  if (hearing == Hearing::paused) hearing = enable_launches(true) == 0 ? Hearing::for_now : Hearing::nothing;
}

void Listener::hear_kernel_functions(bool on) {
  if (kernel_functions_ == on || !live::Session::get().settings().pauses) return;
  const std::lock_guard lock(mutex_);
  if (hearing != Hearing::nothing && kernel_functions_.exchange(on) != on)
    enable(CUPTI_CB_DOMAIN_DRIVER_API, kKernelFunction, on);
}

bool Listener::may_pause() const {
  return launches_before_pause_ <= 0 && first_calls_ == 0 && watching_ && windows_.is_between_windows();
}

bool Listener::pause() {
  const std::lock_guard lock(mutex_);
  if (hearing != Hearing::for_now || !may_pause()) return false;
  live::thread_counters().recorder().writer().use_latest_version();
  lead_ = nullptr;
  hearing = enable_launches(false) == 0  ? Hearing::paused
            : enable_launches(true) == 0 ? Hearing::always
                                         : Hearing::nothing;
  return hearing == Hearing::paused;
}

void Listener::begin_call(live::CallCounter& counter) {
  if (!counter.heard) {
    if (!std::exchange(in_first_call, true)) ++first_calls_;
    resume();
  }
  if (!watching_ && !watching_.exchange(true))
    watching_ = host::start_thread([this] { watch_for_silence(); });
  live::this_thread.unheard = hearing == Hearing::paused || (may_pause() && pause());
  if (live::this_thread.unheard) return;
  live::store(counter.extra_weight, windows_.weight() - 1);
  lead_ = &counter;
}

void Listener::end_heard_call(live::CallCounter& counter, bool ran) {
  if (std::exchange(in_first_call, false)) --first_calls_;
  if (!ran) return;
  counter.heard = true;
  ++heard_calls_;
  live::add_weighted(live::thread_counters().recorder().writer(), counter.weighted,
                     {.subject = counter.record.id, .amount = 1}, 1 + counter.extra_weight);
}

void Listener::count_unheard_calls(std::uint64_t calls) {
  const std::uint64_t launches = calls * followers_ / std::max<std::uint64_t>(heard_calls_, 1);
  if (windows_.is_due_after(std::max(launches, calls))) resume();
}

void Listener::count_launch(const live::KernelCounter& counter) {
  if (hearing != Hearing::for_now) return;
  if (launches_before_pause_ > 0) --launches_before_pause_;
  // Something new ended the pause inside this call, which is therefore heard.
  if (live::this_thread.call != nullptr && std::exchange(live::this_thread.unheard, false))
    live::store(live::this_thread.call->extra_weight, std::uint64_t{0});
  const live::CallCounter* lead = live::this_thread.call != nullptr ? live::this_thread.call : lead_.load();
  if (lead == nullptr) return;
  ++followers_;
  if (!live::thread_counters().count_follower(*lead, counter)) end_pauses();
}

// It ends when calls do, so that it never keeps a process alive.
void Listener::watch_for_silence() {
  for (int silences = 0; silences < kSilencesBeforeRest;) {
    std::this_thread::sleep_for(kSilence);
    silences = called_lately.exchange(false) ? 0 : silences + 1;
    if (silences == kSilencesBeforeRest) watching_ = false;
    if (silences == 0) continue;
    const OwnCalls own;
    live::guarded([this] { resume(0); });
    lead_ = nullptr;
  }
}

}  // namespace tcwatch::cupti
