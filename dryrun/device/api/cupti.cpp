// CUPTI, for the shim and for the program's own profiler.
#include <cupti_version.h>

#include <ctime>

#include "dryrun/device/api/entry.hpp"
#include "dryrun/device/model/tracing.hpp"
#include "dryrun/device/model/work.hpp"

namespace tcwatch::dryrun {
namespace {

CUptiResult enable_kind(CUpti_ActivityKind kind, bool enabled) {
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) tracing::enable_records(enabled);
  return CUPTI_SUCCESS;
}

template <class Object>
CUptiResult write_id(const void* object, auto* id) {
  if (object == nullptr || id == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  *id = static_cast<const Object*>(object)->id;
  return CUPTI_SUCCESS;
}

}  // namespace

TCWATCH_EXPORT CUptiResult cuptiGetVersion(std::uint32_t* version) {
  store(version, CUPTI_API_VERSION);
  return CUPTI_SUCCESS;
}

TCWATCH_EXPORT CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  const bool taken = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  const char* failure = taken ? "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED" : "CUPTI_ERROR_UNKNOWN";
  store(text, result == CUPTI_SUCCESS ? "CUPTI_SUCCESS" : failure);
  return CUPTI_SUCCESS;
}

TCWATCH_EXPORT CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                                          void* user_data) {
  if (subscriber == nullptr || callback == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const CUptiResult status = tracing::subscribe(callback, user_data);
  if (status == CUPTI_SUCCESS) *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(callback);
  return status;
}

TCWATCH_EXPORT CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
  if (subscriber == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  tracing::unsubscribe();
  return CUPTI_SUCCESS;
}

TCWATCH_EXPORT CUptiResult cuptiEnableCallback(std::uint32_t enable, CUpti_SubscriberHandle subscriber,
                                               CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return subscriber == nullptr ? CUPTI_ERROR_INVALID_PARAMETER
                               : tracing::enable_callback(domain, id, enable != 0);
}

TCWATCH_EXPORT CUptiResult cuptiEnableDomain(std::uint32_t enable, CUpti_SubscriberHandle subscriber,
                                             CUpti_CallbackDomain domain) {
  return subscriber == nullptr ? CUPTI_ERROR_INVALID_PARAMETER : tracing::enable_domain(domain, enable != 0);
}

TCWATCH_EXPORT CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return enable_kind(kind, true);
}

TCWATCH_EXPORT CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return enable_kind(kind, false);
}

TCWATCH_EXPORT CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                                          CUpti_BuffersCallbackCompleteFunc complete) {
  if (request == nullptr || complete == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  tracing::set_buffer_callbacks(request, complete);
  return CUPTI_SUCCESS;
}

TCWATCH_EXPORT CUptiResult cuptiActivityFlushAll(std::uint32_t /*flags*/) {
  tracing::flush_records();
  return CUPTI_SUCCESS;
}

TCWATCH_EXPORT CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t valid_size,
                                                      CUpti_Activity** record) {
  if (buffer == nullptr || record == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const std::size_t next =
      *record == nullptr ? 0 : address_of(*record) - address_of(buffer) + tracing::kRecordBytes;
  if (next + tracing::kRecordBytes > valid_size) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(buffer + next);
  return CUPTI_SUCCESS;
}

TCWATCH_EXPORT CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, std::uint32_t /*stream*/,
                                                             std::size_t* dropped) {
  store(dropped, 0);
  return CUPTI_SUCCESS;
}

TCWATCH_EXPORT CUptiResult cuptiGetTimestamp(std::uint64_t* nanoseconds) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  store(nanoseconds, now.tv_sec * 1'000'000'000 + now.tv_nsec);
  return CUPTI_SUCCESS;
}

TCWATCH_EXPORT CUptiResult cuptiGetDeviceId(CUcontext context, std::uint32_t* id) {
  store(id, device_of(context));
  return CUPTI_SUCCESS;
}

TCWATCH_EXPORT CUptiResult cuptiGetContextId(CUcontext context, std::uint32_t* id) {
  store(id, device_of(context) + 1);
  return CUPTI_SUCCESS;
}

TCWATCH_EXPORT CUptiResult cuptiGetGraphId(CUgraph graph, std::uint32_t* id) {
  return write_id<Graph>(graph, id);
}

TCWATCH_EXPORT CUptiResult cuptiGetGraphNodeId(CUgraphNode node, std::uint64_t* id) {
  return write_id<Node>(node, id);
}

}  // namespace tcwatch::dryrun
