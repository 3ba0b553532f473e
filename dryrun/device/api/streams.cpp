// Streams, events, and the graphs that are captured from them.
#include <algorithm>

#include "dryrun/device/api/entry.hpp"
#include "dryrun/device/model/work.hpp"

namespace tcwatch::dryrun {
namespace {

constexpr int kHighestPriority = -5;

// Not zero, since autotuners divide by it. A constant makes their first candidate win in every run.
constexpr float kAnyIntervalMs = 1;

struct Event {
  unsigned flags;
  bool recorded = false;
  std::shared_ptr<Capture> capture;
};

}  // namespace

TCWATCH_EXPORT cudaError_t cudaDeviceGetStreamPriorityRange(int* lowest, int* highest) {
  store(lowest, 0);
  store(highest, kHighestPriority);
  return cudaSuccess;
}

TCWATCH_EXPORT cudaError_t cudaStreamCreateWithPriority(Stream** stream, unsigned flags, int priority) {
  return answer(start_device(), stream,
                [&] { return new Stream{flags, std::clamp(priority, kHighestPriority, 0)}; });
}

TCWATCH_EXPORT cudaError_t cudaStreamCreateWithFlags(Stream** stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}

TCWATCH_EXPORT cudaError_t cudaStreamCreate(Stream** stream) {
  return cudaStreamCreateWithFlags(stream, 0);
}

TCWATCH_EXPORT cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  if (&stream_of(stream) == &stream_of(nullptr)) return runtime_result(cudaErrorInvalidResourceHandle);
  delete &stream_of(stream);
  return cudaSuccess;
}

TCWATCH_EXPORT cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return answer(cudaSuccess, priority, [&] { return stream_of(stream).priority; });
}

TCWATCH_EXPORT cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return answer(cudaSuccess, flags, [&] { return stream_of(stream).flags; });
}

TCWATCH_EXPORT cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return answer(cudaSuccess, id, [&] { return stream_of(stream).id; });
}

TCWATCH_EXPORT cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  const bool is_default = &stream_of(stream) == &stream_of(nullptr);
  return answer(cudaSuccess, device,
                [&] { return is_default ? current_device() : stream_of(stream).device; });
}

TCWATCH_EXPORT CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  int device = 0;
  return driver_result(
      answer(cudaStreamGetDevice(stream, &device), context, [&] { return context_of(device); }));
}

TCWATCH_EXPORT cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return runtime_result(capturing_graph(stream) != nullptr ? cudaErrorStreamCaptureUnsupported : cudaSuccess);
}

TCWATCH_EXPORT cudaError_t cudaLaunchHostFunc(cudaStream_t stream, void (*function)(void*), void* data) {
  launch_host_function(stream, [=] { function(data); });
  return cudaSuccess;
}

TCWATCH_EXPORT cudaError_t cudaStreamAddCallback(cudaStream_t stream,
                                                 void (*callback)(cudaStream_t, cudaError_t, void*),
                                                 void* data) {
  callback(stream, cudaSuccess, data);
  return cudaSuccess;
}

TCWATCH_EXPORT cudaError_t cudaEventCreateWithFlags(Event** event, unsigned flags) {
  return answer(start_device(), event, [&] { return new Event{flags}; });
}

TCWATCH_EXPORT cudaError_t cudaEventCreate(Event** event) {
  return cudaEventCreateWithFlags(event, 0);
}

TCWATCH_EXPORT cudaError_t cudaEventDestroy(Event* event) {
  delete event;
  return cudaSuccess;
}

TCWATCH_EXPORT cudaError_t cudaEventRecord(Event* event, cudaStream_t stream) {
  if (event == nullptr) return runtime_result(cudaErrorInvalidResourceHandle);
  const auto lock = lock_device();
  event->recorded = true;
  event->capture = stream_of(stream).capture;
  return cudaSuccess;
}

TCWATCH_EXPORT cudaError_t cudaStreamWaitEvent(cudaStream_t stream, Event* event) {
  if (event == nullptr) return runtime_result(cudaErrorInvalidResourceHandle);
  const auto lock = lock_device();
  if (event->capture && event->capture->graph != nullptr) stream_of(stream).capture = event->capture;
  return cudaSuccess;
}

TCWATCH_EXPORT cudaError_t cudaEventElapsedTime(float* milliseconds, const Event* start, const Event* end) {
  const auto timed = [](const Event* event) {
    return event != nullptr && event->recorded && (event->flags & cudaEventDisableTiming) == 0;
  };
  return answer(timed(start) && timed(end) ? cudaSuccess : cudaErrorInvalidResourceHandle, milliseconds,
                [] { return kAnyIntervalMs; });
}

TCWATCH_EXPORT cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return runtime_result(begin_capture(stream, mode));
}

TCWATCH_EXPORT cudaError_t cudaStreamEndCapture(cudaStream_t stream, Graph** graph) {
  return runtime_result(end_capture(stream, graph));
}

// CUDA 13's form. Nodes have no edges here.
TCWATCH_EXPORT cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                                    unsigned long long* id, Graph** graph,
                                                    void** dependencies, void** edges,
                                                    std::size_t* dependency_count) {
  Graph* capturing = capturing_graph(stream);
  store(status, capturing != nullptr ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone);
  store(id, capturing != nullptr ? capturing->id : 0);
  store(graph, capturing);
  store(dependencies, nullptr);
  store(edges, nullptr);
  store(dependency_count, 0);
  return cudaSuccess;
}

TCWATCH_EXPORT cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                                       unsigned long long* id, Graph** graph,
                                                       void** dependencies, std::size_t* dependency_count) {
  return cudaStreamGetCaptureInfo(stream, status, id, graph, dependencies, nullptr, dependency_count);
}

TCWATCH_EXPORT cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return cudaStreamGetCaptureInfo_v2(stream, status, nullptr, nullptr, nullptr, nullptr);
}

TCWATCH_EXPORT cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  thread_local cudaStreamCaptureMode current = cudaStreamCaptureModeGlobal;
  std::swap(current, *mode);
  return cudaSuccess;
}

TCWATCH_EXPORT cudaError_t cudaGraphInstantiate(Graph** executable, Graph* graph) {
  return answer(graph != nullptr ? cudaSuccess : cudaErrorInvalidValue, executable,
                [&] { return clone_graph(*graph); });
}

TCWATCH_EXPORT cudaError_t cudaGraphLaunch(Graph* executable, cudaStream_t stream) {
  if (executable == nullptr) return runtime_result(cudaErrorInvalidValue);
  launch_graph(*executable, stream);
  return cudaSuccess;
}

TCWATCH_EXPORT cudaError_t cudaGraphExecUpdate(Graph* executable, Graph* source,
                                               cudaGraphExecUpdateResultInfo* outcome) {
  if (executable == nullptr || source == nullptr) return runtime_result(cudaErrorInvalidValue);
  const bool updated = update_graph(*executable, *source);
  store(outcome, cudaGraphExecUpdateResultInfo{updated ? cudaGraphExecUpdateSuccess
                                                       : cudaGraphExecUpdateErrorTopologyChanged});
  return runtime_result(updated ? cudaSuccess : cudaErrorGraphExecUpdateFailure);
}

TCWATCH_EXPORT cudaError_t cudaGraphNodeGetType(const Node* node, cudaGraphNodeType* type) {
  return answer(node != nullptr ? cudaSuccess : cudaErrorInvalidValue, type,
                [&] { return node->kernel != nullptr ? cudaGraphNodeTypeKernel : cudaGraphNodeTypeHost; });
}

// The answer for a kernel that the runtime did not register, as for cuBLAS's. Callers then leave the node
// alone.
TCWATCH_EXPORT cudaError_t cudaGraphKernelNodeGetParams() {
  return runtime_result(cudaErrorInvalidDeviceFunction);
}

TCWATCH_EXPORT cudaError_t cudaGraphDestroy(Graph* graph) {
  destroy_graph(graph);
  return cudaSuccess;
}

TCWATCH_EXPORT cudaError_t cudaGraphGetNodes(Graph* graph, Node** nodes, std::size_t* count) {
  if (graph == nullptr || count == nullptr) return runtime_result(cudaErrorInvalidValue);
  *count = nodes == nullptr ? graph->nodes.size() : std::min(*count, graph->nodes.size());
  for (std::size_t i = 0; nodes != nullptr && i < *count; ++i) nodes[i] = &graph->nodes[i];
  return cudaSuccess;
}

// The object outlives every graph that retains it, since it is never released.
TCWATCH_EXPORT cudaError_t cudaUserObjectCreate(void** object, void* data) {
  return answer(cudaSuccess, object, [&] { return data; });
}

}  // namespace tcwatch::dryrun
