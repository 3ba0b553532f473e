// CUPTI's callbacks.
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "tests/standin/model.hpp"

namespace standin {
namespace {

struct Cupti {
  std::mutex mutex;
  CUpti_CallbackFunc callback = nullptr;
  void* user_data = nullptr;
  std::array<std::array<std::atomic<bool>, 1024>, 8> enabled{};  // by domain and id
  std::atomic<bool> used = false, closed = false;                // once closed, no call is allowed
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
                   state().closed = state().used.load();
                   state().mutex.unlock();
                 });
}

std::unique_lock<std::mutex> enter_callbacks() {
  enter_cupti();
  return std::unique_lock(state().mutex);
}

bool is_enabled(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return state().enabled.at(domain).at(id);
}

void disable_all() {
  for (auto& domain : state().enabled) std::ranges::fill(domain, false);
}

void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if ((cupti_version() == 22 || cupti_version() == 23) && !any_kind_enabled()) return;
  std::unique_lock lock(state().mutex);
  const auto callback = is_enabled(domain, id) && !state().closed ? state().callback : nullptr;
  void* user_data = state().user_data;
  lock.unlock();
  if (callback == nullptr) return;
  const auto* call =
      domain == CUPTI_CB_DOMAIN_DRIVER_API ? static_cast<const CUpti_CallbackData*>(data) : nullptr;
  if (call != nullptr && call->callbackSite == CUPTI_API_ENTER) {
    if (call->symbolName != nullptr) ++launch_callbacks;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuKernelGetFunction) ++function_callbacks;
  }
  in_callback = true;
  callback(user_data, domain, id, data);
  in_callback = false;
}

}  // namespace

void violation(const char* rule) {
  std::fprintf(stderr, "stand-in GPU: contract broken: %s\n", rule);
  std::abort();
}

bool has_fault(std::string_view fault) {
  static const char* const value = std::getenv("STANDIN_FAULT");
  return value != nullptr && fault == value;
}

void enter_cupti() {
  if (state().closed) violation("CUPTI was called after a fork, a failure to subscribe or a fatal error");
  state().used = true;
}

bool cupti_is_closed() {
  return state().closed;
}

std::uint32_t cupti_version() {
  static const char* const stated = std::getenv("STANDIN_CUPTI_VERSION");
  return stated != nullptr ? std::strtoul(stated, nullptr, 10) : 130001;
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
    if (!is_enabled(domain, which)) return;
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

}  // namespace standin

using namespace standin;

void standin_fatal_error() {
  CUpti_StateData data{};
  data.notification = {CUPTI_ERROR_OUT_OF_MEMORY, "no device memory for a buffer"};
  notify(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &data);
  const std::lock_guard lock(state().mutex);
  disable_all();
  state().closed = true;
}

CUptiResult cuptiGetVersion(std::uint32_t* version) {
  *version = cupti_version();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* user_data) {
  const auto lock = enter_callbacks();
  if (has_fault("no_driver")) violation("CUPTI 13.2 crashes when it is subscribed to without a driver");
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
  const auto lock = enter_callbacks();
  if (subscriber != reinterpret_cast<CUpti_SubscriberHandle>(state().callback))
    violation("not the subscriber");
  state().callback = nullptr;
  disable_all();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(std::uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  static std::mutex one_at_a_time;
  const std::unique_lock alone(one_at_a_time, std::try_to_lock);
  if (!alone) violation("cuptiEnableCallback ran on two threads at once");
  const auto lock = enter_callbacks();
  if (subscriber != reinterpret_cast<CUpti_SubscriberHandle>(state().callback))
    violation("not the subscriber");
  // As an older CUPTI refuses an id that it does not know.
  if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel) return CUPTI_ERROR_INVALID_PARAMETER;
  state().enabled.at(domain).at(id) = enable != 0;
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
