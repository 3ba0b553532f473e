#include "cupti/tracer.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cupti/launches.hpp"

namespace tcwatch::cupti {
namespace {

using namespace std::chrono_literals;
using live::Notice;
using live::Session;

constexpr std::string_view kWeakerEvidence = "Calls are still recorded, and verdicts rest on weaker evidence";

// Newer than the oldest headers that tcwatch builds with.
constexpr auto kStateDomain = static_cast<CUpti_CallbackDomain>(6);
constexpr CUpti_CallbackId kFatalError = 1;

// Disabling kernel records can deadlock in this release.
constexpr std::uint32_t kVersionThatCannotDisable = 130000;

// Records are lost with their context.
constexpr std::array<CUpti_CallbackId, 4> kContextEnds{
    CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy, CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2,
    CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2};

struct Tracer {
  const Library library;
  Launches launches{library};
  CUpti_SubscriberHandle subscriber = nullptr;
  std::atomic<bool> subscribed = false;
  std::mutex flushing;
};

enum class State { idle, starting, settled };

constinit std::atomic<State> state = State::idle;
constinit std::atomic<Tracer*> tracer = nullptr;
constinit std::atomic<bool> claimed = false;
constinit std::atomic<bool> inherited_cupti = false;
constinit thread_local bool starting_here = false;

void warn(Notice notice, std::string message) {
  Session::get().warn(notice, std::move(message));
}

void set_timed(Tracer& self, bool timed) {
  self.launches.set_timed(timed);
  Session::get().when_recording([&self](live::Recorder& recorder) {
    recorder.writer().set_flag(capture::kTimed, self.launches.timed());
  });
}

void on_fatal_error(Tracer& self) {
  self.subscribed = false;
  self.launches.set_timed(false);
  warn(Notice::cupti_error,
       formatted("CUPTI stopped after a fatal error, and later kernels were not seen. {}. "
                 "TCWATCH_TRACE=calls leaves CUPTI alone.",
                 kWeakerEvidence));
}

void on_callback(void* /*user data*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  Tracer* self = tracer.load(std::memory_order_acquire);
  if (self == nullptr) return;
  live::guarded([&] {
    if (domain == kStateDomain && id == kFatalError) return on_fatal_error(*self);
    if (data == nullptr) return;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      return self->launches.on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
    }
    const bool driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
    if (!driver && domain != CUPTI_CB_DOMAIN_RUNTIME_API) return;
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    if (driver && std::ranges::count(kContextEnds, id) == 0) return self->launches.on_driver_call(id, call);
    if (call.callbackSite == CUPTI_API_ENTER && self->launches.timed())
      self->library.cuptiActivityFlushAll(0);
  });
}

void on_buffer_request(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  std::span<std::uint8_t> lent;
  if (Tracer* self = tracer) live::guarded([&] { lent = self->launches.timings().lend_buffer(); });
  *buffer = lent.data();
  *size = lent.size();
  *most_records = 0;
}

void on_buffer_complete(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                        std::size_t /*size*/, std::size_t valid_bytes) {
  if (Tracer* self = tracer)
    live::guarded([&] { self->launches.timings().take_buffer(buffer, valid_bytes); });
}

void warn_of_profiler(std::string_view what) {
  warn(Notice::stepped_aside,
       formatted(
           "{}, and CUPTI has one client, so tcwatch stepped aside. Calls are still recorded. For kernels "
           "and their times, run without the profiler.",
           what));
}

void start_timing(Tracer& self) {
  const Library& cupti = self.library;
  int status = cupti.cuptiActivityRegisterCallbacks.status(on_buffer_request, on_buffer_complete);
  if (status == 0) {
    // First, so that no record comes for a launch that is not expected.
    set_timed(self, true);
    status = cupti.cuptiActivityEnable.status(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  }
  if (status == 0) return;
  set_timed(self, false);
  warn(Notice::cupti_error,
       formatted("CUPTI cannot time kernels here: {}. Calls and kernels are still recorded. "
                 "TCWATCH_TRACE=kernels asks for no timing.",
                 cupti.status_text(status)));
}

void refuse(const Library& cupti, int status) {
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    return warn_of_profiler("A profiler or debugger is attached");
  }
  warn(Notice::no_cupti, formatted("CUPTI did not start: {}. {}. Check the GPU and its driver with `tcwatch "
                                   "doctor`, or set TCWATCH_TRACE=calls.",
                                   cupti.status_text(status), kWeakerEvidence));
}

void subscribe(const host::Scope& scope) {
  auto* self = new Tracer{Library{scope}};
  const Library& cupti = self->library;
  tracer = self;
  if (const int status = cupti.cuptiSubscribe.status(&self->subscriber, on_callback, nullptr); status != 0) {
    return refuse(cupti, status);
  }
  self->subscribed = true;
  if (const int status = self->launches.enable_callbacks(self->subscriber); status != 0) {
    self->subscribed = false;
    cupti.cuptiUnsubscribe(self->subscriber);
    return refuse(cupti, status);
  }
  for (const auto id : kContextEnds)
    cupti.cuptiEnableCallback(1, self->subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  cupti.cuptiEnableCallback(1, self->subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                            CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020);
  cupti.cuptiEnableCallback(1, self->subscriber, kStateDomain, kFatalError);
  Session::get().when_recording([version = cupti.version_text()](live::Recorder& recorder) {
    recorder.note_library("cupti", version);
  });
  if (Session::get().settings().trace == host::Trace::full) start_timing(*self);
}

// CUPTI's threads and the driver do not survive a fork.
void after_fork() {
  const Tracer* inherited = tracer.exchange(nullptr);
  if (state == State::starting || (inherited != nullptr && inherited->subscribed)) inherited_cupti = true;
  state = State::idle;
}

void start_once() {
  static constinit std::atomic<bool> watching_forks = false;
  if (!watching_forks.exchange(true)) pthread_atfork(nullptr, nullptr, after_fork);
  if (Session::get().settings().trace >= host::Trace::calls) return;
  if (inherited_cupti) {
    return warn(Notice::forked,
                formatted("This process was forked after CUDA had started, where CUPTI cannot "
                          "be used. {}. Start workers with `spawn`.",
                          kWeakerEvidence));
  }
  const std::string_view injected = host::variable("CUDA_INJECTION64_PATH");
  if (!injected.empty() && injected != host::shim_object().path && !contains(injected, "libtcwatch")) {
    return warn_of_profiler("A tool such as Nsight is injected through CUDA_INJECTION64_PATH");
  }
  if (claimed) return warn_of_profiler("A profiler started first");
  if (const auto scope = find_library()) return subscribe(*scope);
  warn(Notice::no_cupti, formatted("CUPTI (libcupti.so) was not found. {}. Install it (the nvidia-cuda-cupti "
                                   "package, or the toolkit's) and add its folder to LD_LIBRARY_PATH.",
                                   kWeakerEvidence));
}

// Not for ever: the starting thread may need a lock of the loader or the driver that this one holds.
void wait_until_started() {
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  while (state == State::starting && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(100us);
}

void give_up_records(Tracer& self) {
  host::finishes_within(3s, [] { live::guarded([] { flush(Flush::forced); }); });
  set_timed(self, false);
  if (self.library.version() != kVersionThatCannotDisable) {
    self.library.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  }
}

}  // namespace

void start() {
  State before = state.load(std::memory_order_acquire);
  if (before == State::settled || starting_here) return;
  if (before == State::starting || !state.compare_exchange_strong(before, State::starting)) {
    return wait_until_started();
  }
  starting_here = true;
  live::guarded(start_once);
  starting_here = false;
  state = State::settled;
}

void flush(Flush how) {
  Tracer* self = tracer;
  if (self == nullptr) return;
  const std::lock_guard lock(self->flushing);
  if (!self->launches.timed()) return;
  self->library.cuptiActivityFlushAll(how == Flush::forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  self->launches.timings().count_dropped();
}

void step_aside(Claim claim) {
  if (starting_here) return;
  claimed = true;
  wait_until_started();
  Tracer* self = tracer;
  if (self == nullptr) return;
  if (self->launches.timed()) {
    give_up_records(*self);
    if (claim == Claim::records) warn_of_profiler("A profiler took over the timing of kernels");
  }
  if (claim == Claim::everything && self->subscribed.exchange(false)) {
    self->library.cuptiUnsubscribe(self->subscriber);
    warn_of_profiler("A profiler started");
  }
}

}  // namespace tcwatch::cupti
