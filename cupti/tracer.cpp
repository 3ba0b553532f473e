#include "cupti/tracer.hpp"

#include <chrono>
#include <thread>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cupti/launches.hpp"

namespace tcwatch::cupti {
namespace {

using namespace std::chrono_literals;
using host::Trace;
using live::Notice;
using live::Session;

constexpr std::string_view kWeakerEvidence = "Calls are still recorded, and verdicts rest on weaker evidence";

struct FatalError {
  CUptiResult result;
  const char* message;
};

struct Tracer {
  const Library library;
  Launches launches{library};
  CUpti_SubscriberHandle subscriber = nullptr;
};

enum class State { idle, starting, settled };

constinit std::atomic<State> state = State::idle;
constinit std::atomic<Tracer*> tracer = nullptr;
constinit std::atomic<bool> claimed = false;
constinit std::atomic<bool> inherited_cupti = false;

void warn(Notice notice, std::string message) {
  Session::get().warn(notice, std::move(message));
}

void expect_every_duration(bool expected) {
  Session::get().when_recording(
      [expected](live::Recorder& recorder) { recorder.writer().set_flag(capture::kTimed, expected); });
}

// CUPTI has shut itself down, so not even the name of its status can be asked for.
void on_fatal_error(Tracer& self, const FatalError* error) {
  hearing = Hearing::nothing;
  self.launches.windows().abandon();
  expect_every_duration(false);
  const std::string detail =
      error == nullptr ? ""
                       : formatted(" ({}: {})", static_cast<int>(error->result),
                                   shortened(error->message != nullptr ? error->message : "no message", 300));
  warn(Notice::cupti_error,
       formatted("CUPTI stopped after a fatal error{}, and later kernels were not seen. {}. "
                 "TCWATCH_TRACE=calls leaves CUPTI alone.",
                 detail, kWeakerEvidence));
}

void on_callback(void* /*user data*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  Tracer* self = tracer.load(std::memory_order_acquire);
  if (self == nullptr) return;
  live::guarded([&] {
    if (domain == kStateDomain && id == kFatalError)
      return on_fatal_error(*self, static_cast<const FatalError*>(data));
    if (data == nullptr) return;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
      return self->launches.on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) return self->launches.on_driver_call(id, call);
    // Of the runtime's functions only cudaDeviceReset is asked for.
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && call.callbackSite == CUPTI_API_ENTER)
      self->launches.windows().flush_before_context_ends();
  });
}

void on_buffer_request(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  std::span<std::uint8_t> memory;
  if (Tracer* self = tracer) live::guarded([&] { memory = self->launches.timings().buffers().allocate(); });
  *buffer = memory.data();
  *size = memory.size();
  *most_records = 0;
}

void on_buffer_complete(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                        std::size_t /*size*/, std::size_t valid_bytes) {
  if (Tracer* self = tracer)
    live::guarded([&] { self->launches.timings().read_buffer(buffer, valid_bytes); });
}

void warn_of_profiler(std::string_view what) {
  warn(Notice::stepped_aside,
       formatted(
           "{}, and CUPTI has one client, so tcwatch stepped aside. Calls are still recorded. For kernels "
           "and their times, run without the profiler.",
           what));
}

void warn_not_started(std::string_view reason) {
  warn(Notice::no_cupti, formatted("CUPTI did not start: {}. {}. Check the GPU and its driver with `tcwatch "
                                   "doctor`, or set TCWATCH_TRACE=calls.",
                                   reason, kWeakerEvidence));
}

void subscribe(const host::Scope& scope) {
  auto* self = new Tracer{Library{scope}};
  const Library& cupti = self->library;
  tracer = self;
  int status = cupti.cuptiSubscribe.status(&self->subscriber, on_callback, nullptr);
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    return warn_of_profiler("A profiler or debugger is attached");
  if (status == 0) {
    status = self->launches.listener().start(self->subscriber);
    if (status != 0) cupti.cuptiUnsubscribe(self->subscriber);
  }
  if (status != 0) return warn_not_started(cupti.status_text(status));
  Session::get().when_recording([version = cupti.version_text()](live::Recorder& recorder) {
    recorder.note_library("cupti", version);
  });
}

// CUPTI's threads and the driver do not survive a fork.
void after_fork() {
  tracer = nullptr;
  if (hearing.exchange(Hearing::nothing) != Hearing::nothing || state == State::starting)
    inherited_cupti = true;
  state = State::idle;
}

bool wants_cupti() {
  return Session::get().settings().trace < Trace::calls;
}

void subscribe_if_free(const std::string& driver_fault) {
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
  // Without a driver, CUPTI 13.2 crashes in cuptiSubscribe.
  if (!driver_fault.empty()) return warn_not_started(driver_fault);
  if (const auto scope = find_library()) return subscribe(*scope);
  warn(Notice::no_cupti,
       formatted("CUPTI (libcupti.so) was not found among the job's own libraries. {}. Install "
                 "nvidia-cuda-cupti in the job's environment, or add a toolkit's libcupti.so to LD_PRELOAD.",
                 kWeakerEvidence));
}

void with_listener(auto work) {
  if (Tracer* self = tracer) live::guarded([&] { work(self->launches.listener()); });
}

void start_once(const std::string& driver_fault) {
  static constinit std::atomic<bool> watching_forks = false;
  if (!watching_forks.exchange(true)) pthread_atfork(nullptr, nullptr, after_fork);
  if (wants_cupti()) subscribe_if_free(driver_fault);
  Trace level = Trace::calls;
  if (hearing != Hearing::nothing) {
    Launches& launches = tracer.load()->launches;
    level = launches.windows().start(Session::get().settings().trace, on_buffer_request, on_buffer_complete);
    if (level == Trace::sampled && !Session::get().dry_run() && Session::get().settings().pauses)
      launches.listener().allow_pauses();
    live::on_new_region = [] { with_listener([](Listener& listener) { listener.resume(); }); };
  }
  expect_every_duration(level == Trace::full);
  Session::get().when_recording([level](live::Recorder& recorder) {
    recorder.writer().property(capture::Topic::process, name_of(capture::ProcessKey::trace), name_of(level));
  });
}

// Not for ever: the starting thread may need a lock of the loader or the driver that this one holds.
void wait_until_started() {
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  while (state == State::starting && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(100us);
}

}  // namespace

void start(Caller caller) {
  if (state.load(std::memory_order_acquire) == State::settled || OwnCalls::on_this_thread()) return;
  // First, since the driver may call back here as it starts, on this thread or another.
  const bool check_driver = caller == Caller::library && wants_cupti() && !inherited_cupti;
  const std::string driver_fault = check_driver ? start_driver() : "";
  if (State idle = State::idle; !state.compare_exchange_strong(idle, State::starting))
    return wait_until_started();
  const OwnCalls own;
  live::guarded([&] { start_once(driver_fault); });
  state = State::settled;
}

void begin_call_while_listening(live::CallCounter& counter) {
  with_listener([&](Listener& listener) { listener.begin_call(counter); });
}

void end_call_while_listening(live::CallCounter& counter, bool ran) {
  with_listener([&](Listener& listener) { listener.end_heard_call(counter, ran); });
}

void count_unheard_calls(std::uint64_t calls) {
  with_listener([&](Listener& listener) { listener.count_unheard_calls(calls); });
}

const host::Scope* library_in_use() {
  const Tracer* self = tracer;
  return self != nullptr ? &self->library.scope : nullptr;
}

void flush(Flush how) {
  if (Tracer* self = tracer) self->launches.windows().flush(how);
}

void step_aside(Claim claim) {
  if (OwnCalls::on_this_thread()) return;
  const OwnCalls own;
  claimed = true;
  wait_until_started();
  Tracer* self = tracer;
  if (self == nullptr) return;
  self->launches.listener().end_pauses();
  if (self->launches.windows().hand_over()) {
    expect_every_duration(false);
    if (claim == Claim::records) warn_of_profiler("A profiler took over the timing of kernels");
  }
  if (claim == Claim::everything && self->launches.listener().stop()) {
    self->library.cuptiUnsubscribe(self->subscriber);
    warn_of_profiler("A profiler started");
  }
}

}  // namespace tcwatch::cupti
