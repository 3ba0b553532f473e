#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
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

constexpr std::size_t kRecordsPerBuffer = 500;
constexpr std::uint64_t kGapNs = 1000;

struct Buffer {
  std::uint8_t* memory = nullptr;
  std::size_t size = 0;
  std::vector<Record> records;
  bool unfinished = false;
};

struct Cupti {
  std::mutex mutex;
  CUpti_CallbackFunc callback = nullptr;
  void* user_data = nullptr;
  std::set<std::pair<int, CUpti_CallbackId>> enabled;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  bool timing = false, used = false, closed = false;  // no call is allowed any more
  std::size_t dropped = 0;
  Buffer buffer;
  std::set<std::string> names;
  struct Clock {
    std::uint64_t start = 0, end = 1'000'000'000;
  };
  std::array<Clock, 2> clocks;
  // Held while a buffer is handed back, so that a flush waits for it.
  std::mutex delivering;
};
Cupti& state() {
  static Cupti& made = *new Cupti();
  return made;
}

std::atomic<std::uint32_t> next_correlation = UINT32_MAX - 700;  // it wraps
thread_local bool in_callback = false;

[[gnu::constructor]] void watch_forks() {
  state();
  pthread_atfork([] { state().mutex.lock(); }, [] { state().mutex.unlock(); },
                 [] {
                   state().closed = state().used;
                   state().mutex.unlock();
                 });
}

std::unique_lock<std::mutex> enter_cupti() {
  std::unique_lock lock(state().mutex);
  if (state().closed) violation("CUPTI was called after a fork, a failure to subscribe or a fatal error");
  state().used = true;
  return lock;
}

void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  std::unique_lock lock(state().mutex);
  const auto callback =
      state().enabled.contains({domain, id}) && !state().closed ? state().callback : nullptr;
  void* user_data = state().user_data;
  lock.unlock();
  if (callback == nullptr) return;
  in_callback = true;
  callback(user_data, domain, id, data);
  in_callback = false;
}

// The latest record first, among records of another kind, to whoever registered last.
void deliver(Buffer buffer, CUpti_BuffersCallbackCompleteFunc complete) {
  if (buffer.memory == nullptr) return;
  buffer.records.emplace_back().kernel.kind = CUPTI_ACTIVITY_KIND_MEMSET;
  std::ranges::reverse(buffer.records);
  std::memcpy(buffer.memory, buffer.records.data(), buffer.records.size() * sizeof(Record));
  complete(nullptr, 0, buffer.memory, buffer.size, buffer.records.size() * sizeof(Record));
}

void hand_back(bool even_unfinished) {
  const std::lock_guard one_at_a_time(state().delivering);
  std::unique_lock lock(state().mutex);
  if (state().buffer.unfinished && !even_unfinished) return;
  Buffer buffer = std::exchange(state().buffer, {});
  const auto complete = state().complete;
  lock.unlock();
  deliver(std::move(buffer), complete);
}

void request_buffer(Cupti& cupti) {
  std::size_t most_records = 1;
  cupti.request(&cupti.buffer.memory, &cupti.buffer.size, &most_records);
  if (cupti.buffer.memory == nullptr || reinterpret_cast<std::uintptr_t>(cupti.buffer.memory) % 8 != 0 ||
      cupti.buffer.size < 2 * kRecordsPerBuffer * sizeof(Record) || most_records != 0) {
    violation("an activity buffer must be large, aligned to 8 bytes, and have no limit on its records");
  }
}

Record record_of(Cupti& cupti, const Kernel& kernel) {
  Cupti::Clock& clock = cupti.clocks.at(current_device());
  if ((kernel.quirks & kStandinOverlaps) == 0) clock.start = clock.end + kGapNs;
  clock.end = std::max(clock.end, clock.start + kernel.duration_ns);
  const bool timed = (kernel.quirks & (kStandinZeroTime | kStandinUnfinished)) == 0;
  Record record;
  CUpti_ActivityKernel10& k = record.kernel;
  k.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  k.start = timed || (kernel.quirks & kStandinUnfinished) != 0 ? clock.start : 0;
  k.end = timed ? clock.start + kernel.duration_ns : 0;
  k.deviceId = current_device();
  k.gridX = 264;
  k.gridY = 2;
  k.gridZ = 1;
  k.blockX = 128;
  k.blockY = 1;
  k.blockZ = 1;
  k.registersPerThread = 64;
  k.staticSharedMemory = 2048;
  k.dynamicSharedMemory = 1024;
  k.name = cupti.names.insert(kernel.name).first->c_str();
  return record;
}

}  // namespace

void violation(const char* rule) {
  std::fprintf(stderr, "stand-in GPU: contract broken: %s\n", rule);
  std::abort();
}

bool has_fault(std::string_view fault) {
  const char* value = std::getenv("STANDIN_FAULT");
  return value != nullptr && fault == value;
}

void enter_cuda() {
  if (in_callback) violation("CUDA was called from inside a CUPTI callback");
}

CUresult traced(CUpti_CallbackId id, const void* parameters, const char* symbol,
                const std::function<CUresult(std::uint32_t)>& body) {
  enter_cuda();
  CUresult result = CUDA_ERROR_UNKNOWN;
  CUpti_CallbackData data{.functionParams = parameters,
                          .functionReturnValue = &result,
                          .context = context_of(current_device()),
                          .contextUid = static_cast<std::uint32_t>(current_device() + 1),
                          .correlationId = next_correlation++};
  const auto fire = [&](CUpti_ApiCallbackSite site, CUpti_CallbackDomain domain, CUpti_CallbackId which) {
    // The name dies with the callback.
    std::string name = symbol != nullptr ? symbol : "";
    data.callbackSite = site;
    data.symbolName = symbol != nullptr ? name.c_str() : nullptr;
    notify(domain, which, &data);
    std::ranges::fill(name, '?');
  };
  constexpr auto kRuntimeLaunch = CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000;
  if (symbol != nullptr) fire(CUPTI_API_ENTER, CUPTI_CB_DOMAIN_RUNTIME_API, kRuntimeLaunch);
  fire(CUPTI_API_ENTER, CUPTI_CB_DOMAIN_DRIVER_API, id);
  result = body(data.correlationId);
  fire(CUPTI_API_EXIT, CUPTI_CB_DOMAIN_DRIVER_API, id);
  if (symbol != nullptr) fire(CUPTI_API_EXIT, CUPTI_CB_DOMAIN_RUNTIME_API, kRuntimeLaunch);
  return result;
}

void resource_event(CUpti_CallbackId id, void* descriptor) {
  const CUpti_ResourceData data{.context = context_of(current_device()), .resourceDescriptor = descriptor};
  notify(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

void run(const Kernel& kernel, std::uint32_t correlation, std::uint32_t graph, std::uint64_t node) {
  Cupti& cupti = state();
  std::unique_lock lock(cupti.mutex);
  Record record = record_of(cupti, kernel);
  if (!cupti.timing || cupti.closed) return;
  if ((kernel.quirks & kStandinDropped) != 0) return void(++cupti.dropped);
  record.kernel.correlationId = correlation;
  record.kernel.graphId = graph;
  record.kernel.graphNodeId = node;
  if (cupti.buffer.memory == nullptr) request_buffer(cupti);
  cupti.buffer.records.push_back(record);
  cupti.buffer.unfinished |= (kernel.quirks & kStandinUnfinished) != 0;
  const bool full = cupti.buffer.records.size() >= kRecordsPerBuffer;
  lock.unlock();
  if (full) std::thread(hand_back, true).join();
}

}  // namespace standin

using namespace standin;

void standin_fatal_error() {
  const CUpti_StateData data{};
  notify(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &data);
  const std::lock_guard lock(state().mutex);
  state().enabled.clear();
  state().timing = false;
  state().closed = true;
}

CUptiResult cuptiGetVersion(std::uint32_t* version) {
  *version = 130001;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* user_data) {
  const auto lock = enter_cupti();
  if (has_fault("no_subscribe")) {
    state().closed = true;
    return CUPTI_ERROR_NOT_INITIALIZED;
  }
  if (state().callback != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  state().callback = callback;
  state().user_data = user_data;
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(callback);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
  const auto lock = enter_cupti();
  if (subscriber != reinterpret_cast<CUpti_SubscriberHandle>(state().callback))
    violation("not the subscriber");
  state().callback = nullptr;
  state().enabled.clear();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(std::uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  const auto lock = enter_cupti();
  if (subscriber != reinterpret_cast<CUpti_SubscriberHandle>(state().callback))
    violation("not the subscriber");
  // As an older CUPTI refuses an id that it does not know.
  if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel) return CUPTI_ERROR_INVALID_PARAMETER;
  if (enable != 0) state().enabled.insert({domain, id});
  if (enable == 0) state().enabled.erase({domain, id});
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, std::uint32_t* device) {
  if (has_fault("no_cupti_device")) return CUPTI_ERROR_NOT_SUPPORTED;
  *device = device_of(context);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, std::uint64_t* id) {
  *id = id_of(node);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  const auto lock = enter_cupti();
  state().request = request;
  state().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const auto lock = enter_cupti();
  if (kind == CUPTI_ACTIVITY_KIND_KERNEL) violation("KERNEL records serialise the GPU");
  if (has_fault("no_activity") || state().request == nullptr) return CUPTI_ERROR_NOT_COMPATIBLE;
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) state().timing = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const auto lock = enter_cupti();
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) state().timing = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flag) {
  enter_cupti();
  if (has_fault("hang_in_flush")) std::this_thread::sleep_for(std::chrono::hours(1));
  hand_back((flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0);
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
  const auto lock = enter_cupti();
  *dropped = std::exchange(state().dropped, 0);
  return CUPTI_SUCCESS;
}
