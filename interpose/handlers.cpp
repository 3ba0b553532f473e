#include "interpose/handlers.hpp"

#include "capture/live/counter.hpp"
#include "capture/live/trials.hpp"
#include "interpose/devices.hpp"
#include "interpose/lifecycle.hpp"
#include "report/import/capture/stored_op.hpp"

namespace tcwatch::interpose {
namespace {

using live::this_thread;

[[gnu::noinline]] bool switched_on() {
  bool on = false;
  live::guarded([&] { on = live::Session::get().enabled(); });
  return on;
}

void note_library(live::Recorder& recorder, const Binding& real, capture::Interface interface) {
  recorder.note_library(interface >= capture::Interface::cudnn ? "cudnn" : "cublas",
                        real.library->version(interface));
}

[[gnu::noinline]] void sample_call_site(live::CallCounter& counter) {
  live::guarded([&] { this_thread.counters->sample(counter); });
}

void set_current_call(live::CallCounter& counter, capture::CallsRecord* record) {
  this_thread.call = &counter;
  this_thread.record = record;
  this_thread.captured = false;
}

void add_work(capture::PooledWorkRecord& pool, const Call& call) {
  const double total = std::bit_cast<double>(pool.multiply_adds) + multiply_adds_of(call);
  live::store(pool.multiply_adds, std::bit_cast<std::uint64_t>(total));
}

}  // namespace

constinit const Call kBlankCall{};

bool should_record(const Binding& real) {
  return !this_thread.in_call && real.library != nullptr &&
         (this_thread.counters != nullptr || switched_on());
}

void begin_call(const Binding& real, Call& call, live::Digest shortcut) {
  start_watching(cupti::Caller::library);
  if (call.kind == OpKind::kernel) return;
  call.device = current_device();
  live::ThreadCounters& counters = live::thread_counters();
  const auto counter_for_call = [&]() -> live::CallCounter& {
    return counters.call(&real, real.name, call, this_thread.framework_operator, [&] {
      note_library(counters.recorder(), real, call.interface);
      describe_devices(counters.recorder());
    });
  };
  if (live::still_in_trial() || !charge_to(counter_for_call())) {
    call.trial = 1;
    live::CallCounter& of_trial = counter_for_call();
    set_current_call(of_trial, of_trial.record.body);
  }
  live::CallCounter& counter = *this_thread.call;
  if (call.trial == 0) counters.recorder().end_start_up();
  cupti::begin_call(counter, counter.heard);
  if (counter.pooled_work != nullptr) {
    add_work(*counter.pooled_work, call);
  } else if (shortcut != kNoShortcut && may_take_shortcut()) {
    counters.add_shortcut(shortcut, counter);
  }
}

bool charge_to(live::CallCounter& counter) {
  set_current_call(counter, counter.record.body);
  if (this_thread.counters->sample_due(counter)) sample_call_site(counter);
  return !this_thread.trial;
}

bool take_shortcut(live::Shortcut& shortcut) {
  set_current_call(*shortcut.counter, shortcut.record);
  if (shortcut.unsampled-- == 0) {
    const bool charged = charge_to(*shortcut.counter);
    shortcut.unsampled = static_cast<std::uint32_t>(shortcut.counter->sampler.skip());
    if (!charged) return false;
  }
  if (!shortcut.heard && cupti::hearing >= cupti::Hearing::for_now) shortcut.heard = shortcut.counter->heard;
  cupti::begin_call(*shortcut.counter, shortcut.heard);
  return true;
}

void end_call(int status) {
  this_thread.in_call = false;
  live::CallCounter* counter = std::exchange(this_thread.call, nullptr);
  if (counter == nullptr) return;
  capture::CallsRecord& record = *this_thread.record;
  live::add(record.calls);
  if (status != 0) {
    live::store(record.failure, status);
    live::add(record.failed);
  } else if (this_thread.captured) {
    live::add(record.captured);
  }
  cupti::end_call(*counter, record, status == 0 && !this_thread.captured);
}

// CUPTI must be listening before the library loads its first module.
int create_handle(const Binding& real, void* handle) {
  if (should_record(real)) live::guarded([] { start_watching(cupti::Caller::library); });
  return forward(real, handle);
}

int set_attribute(const Binding& real, backend::Handle descriptor, backend::Name name,
                  cudnnBackendAttributeType_t type, std::int64_t count, const void* values) {
  const int status = forward(real, descriptor, name, type, count, values);
  const backend::Attribute set{descriptor, name, type, count, values};
  if (status == 0 && backend::matters(set) && should_record(real))
    live::guarded([&] { backend::note_set(set); });
  return status;
}

int get_attribute(const Binding& real, backend::Handle descriptor, backend::Name name,
                  cudnnBackendAttributeType_t type, std::int64_t room, std::int64_t* count, void* values) {
  const int status = forward(real, descriptor, name, type, room, count, values);
  if (status == 0 && should_record(real)) {
    const std::int64_t filled = count != nullptr ? std::min(room, *count) : room;
    const backend::Attribute got{descriptor, name, type, filled, values};
    if (backend::matters(got)) live::guarded([&] { backend::note_got(got); });
  }
  return status;
}

// First, since another thread may be given the address as soon as it is free.
int destroy_descriptor(const Binding& real, backend::Handle descriptor) {
  if (backend::may_be_known(descriptor)) live::guarded([&] { backend::forget(descriptor); });
  return forward(real, descriptor);
}

}  // namespace tcwatch::interpose
