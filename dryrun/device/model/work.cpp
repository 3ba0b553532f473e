#include "dryrun/device/model/work.hpp"

#include <cupti.h>

#include <atomic>
#include <map>
#include <utility>

#include "dryrun/device/model/tracing.hpp"
#include "dryrun/device/process.hpp"

namespace tcwatch::dryrun {
namespace {

// The record has no timestamps, since nothing ran.
tracing::KernelRecord record_of(const Kernel& kernel, const LaunchShape& shape,
                                std::uint32_t correlation_id) {
  tracing::KernelRecord record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.name = kernel.name.c_str();
  record.correlationId = correlation_id;
  record.deviceId = current_device();
  record.contextId = current_device() + 1;
  record.streamId = stream_of(shape.stream).id;
  record.registersPerThread = static_cast<std::uint16_t>(kernel.layout.registers);
  record.staticSharedMemory = kernel.layout.static_shared_bytes;
  record.dynamicSharedMemory = static_cast<std::int32_t>(shape.shared_bytes);
  record.gridX = static_cast<std::int32_t>(shape.grid.x);
  record.gridY = static_cast<std::int32_t>(shape.grid.y);
  record.gridZ = static_cast<std::int32_t>(shape.grid.z);
  record.blockX = static_cast<std::int32_t>(shape.block.x);
  record.blockY = static_cast<std::int32_t>(shape.block.y);
  record.blockZ = static_cast<std::int32_t>(shape.block.z);
  return record;
}

bool is_launchable(const LaunchShape& shape) {
  constexpr unsigned kLargestGridSide = 65535;
  const auto& [grid, block, shared_bytes, stream] = shape;
  const std::int64_t threads = std::int64_t{block.x} * block.y * block.z;
  return threads > 0 && threads <= machine().limits->max_threads_per_block && grid.x > 0 && grid.y > 0 &&
         grid.z > 0 && grid.y <= kLargestGridSide && grid.z <= kLargestGridSide;
}

CUpti_GraphData add_node(Graph& graph, Node node) {
  const auto type = node.kernel != nullptr ? CU_GRAPH_NODE_TYPE_KERNEL : CU_GRAPH_NODE_TYPE_HOST;
  auto lock = lock_device();
  CUpti_GraphData data{.graph = reinterpret_cast<CUgraph>(&graph),
                       .node = reinterpret_cast<CUgraphNode>(&graph.nodes.emplace_back(std::move(node))),
                       .nodeType = type};
  lock.unlock();
  tracing::report_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &data);
  return data;
}

void submit(const Kernel& kernel, const LaunchShape& shape, void** arguments) {
  const auto& [grid, block, shared_bytes, stream] = shape;
  const cuLaunchKernel_params parameters{reinterpret_cast<CUfunction>(address_of(&kernel)),
                                         grid.x,
                                         grid.y,
                                         grid.z,
                                         block.x,
                                         block.y,
                                         block.z,
                                         static_cast<unsigned>(shared_bytes),
                                         stream,
                                         arguments,
                                         nullptr};
  std::uint32_t correlation_id = 0;
  {
    const tracing::DriverCall call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, "cuLaunchKernel", &parameters,
                                   kernel.name.c_str());
    if (Graph* graph = capturing_graph(stream)) {
      add_node(*graph, {&kernel, shape});
      return;
    }
    correlation_id = call.correlation_id();
  }
  tracing::report_kernel(record_of(kernel, shape, correlation_id));
}

}  // namespace

std::uint32_t new_id() {
  static std::atomic<std::uint32_t> last;
  return ++last;
}

Stream& stream_of(cudaStream_t handle) {
  if (address_of(handle) > address_of(cudaStreamPerThread)) return *reinterpret_cast<Stream*>(handle);
  // Leaked, since a thread's destructors run before the program's static ones.
  thread_local auto* const default_stream = new Stream;
  return *default_stream;
}

Graph* capturing_graph(cudaStream_t stream) {
  const auto lock = lock_device();
  const auto& capture = stream_of(stream).capture;
  return capture ? capture->graph : nullptr;
}

cudaError_t begin_capture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  if (capturing_graph(stream) != nullptr) return cudaErrorIllegalState;
  const cuStreamBeginCapture_v2_params parameters{stream, static_cast<CUstreamCaptureMode>(mode)};
  const tracing::DriverCall call(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, "cuStreamBeginCapture_v2",
                                 &parameters);
  const auto lock = lock_device();
  stream_of(stream).capture = std::make_shared<Capture>(Capture{new Graph});
  return cudaSuccess;
}

cudaError_t end_capture(cudaStream_t stream, Graph** graph) {
  if (capturing_graph(stream) == nullptr) return cudaErrorIllegalState;
  const cuStreamEndCapture_params parameters{stream, reinterpret_cast<CUgraph*>(graph)};
  const tracing::DriverCall call(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, "cuStreamEndCapture",
                                 &parameters);
  const auto lock = lock_device();
  store(graph, std::exchange(stream_of(stream).capture->graph, nullptr));
  return cudaSuccess;
}

Graph* clone_graph(Graph& original) {
  auto* clone = new Graph;
  auto* executable = reinterpret_cast<CUgraphExec>(clone);
  const cuGraphInstantiateWithFlags_params parameters{&executable, reinterpret_cast<CUgraph>(&original), 0};
  const tracing::DriverCall call(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags,
                                 "cuGraphInstantiateWithFlags", &parameters);
  for (Node& node : original.nodes) {
    CUpti_GraphData data = add_node(*clone, {node.kernel, node.shape, node.host_function});
    data.originalGraph = reinterpret_cast<CUgraph>(&original);
    data.originalNode = reinterpret_cast<CUgraphNode>(&node);
    tracing::report_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &data);
  }
  return clone;
}

bool update_graph(Graph& executable, Graph& source) {
  if (executable.nodes.size() != source.nodes.size()) return false;
  const cuGraphExecUpdate_v2_params parameters{reinterpret_cast<CUgraphExec>(&executable),
                                               reinterpret_cast<CUgraph>(&source), nullptr};
  const tracing::DriverCall call(CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2, "cuGraphExecUpdate_v2",
                                 &parameters);
  for (std::size_t i = 0; i < source.nodes.size(); ++i) {
    const Node& node = source.nodes[i];
    executable.nodes[i] = {node.kernel, node.shape, node.host_function, executable.nodes[i].id};
  }
  return true;
}

void destroy_graph(Graph* graph) {
  CUpti_GraphData data{.graph = reinterpret_cast<CUgraph>(graph)};
  tracing::report_resource(CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING, &data);
  delete graph;
}

void launch_graph(Graph& graph, cudaStream_t stream) {
  const cuGraphLaunch_params parameters{reinterpret_cast<CUgraphExec>(&graph), stream};
  const tracing::DriverCall call(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, "cuGraphLaunch", &parameters);
  for (const Node& node : graph.nodes) {
    if (node.kernel == nullptr) {
      node.host_function();
      continue;
    }
    const LaunchShape shape{node.shape.grid, node.shape.block, node.shape.shared_bytes, stream};
    auto record = record_of(*node.kernel, shape, call.correlation_id());
    record.graphId = graph.id;
    record.graphNodeId = node.id;
    tracing::report_kernel(record);
  }
}

cudaError_t launch_kernel(const void* function, const LaunchShape& shape, void** arguments) {
  Kernel* kernel = nullptr;
  if (const auto status = find_kernel(function, &kernel); status != cudaSuccess) return status;
  if (!is_launchable(shape)) return cudaErrorInvalidConfiguration;
  if (std::cmp_greater(shape.shared_bytes, machine().limits->shared_per_block_optin))
    return cudaErrorInvalidValue;

  submit(*kernel, shape, arguments);
  return cudaSuccess;
}

void launch_library_kernel(const char* function, cudaStream_t stream) {
  struct Placeholders : std::map<const char*, Kernel> {};
  auto lock = lock_device();
  const Kernel& kernel =
      global_state<Placeholders>().try_emplace(function, Kernel{nullptr, function}).first->second;
  lock.unlock();
  submit(kernel, {dim3(), dim3(), 0, stream}, nullptr);
}

void launch_host_function(cudaStream_t stream, std::function<void()> function) {
  if (Graph* graph = capturing_graph(stream)) {
    add_node(*graph, {.host_function = std::move(function)});
  } else {
    function();
  }
}

}  // namespace tcwatch::dryrun
