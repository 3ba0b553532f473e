// Streams, graphs and launches. All work completes at once, in the call that submits it.
#pragma once

#include <cuda.h>
#include <driver_types.h>
#include <vector_types.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>

#include "dryrun/device/model/machine.hpp"
#include "dryrun/device/model/modules.hpp"

namespace tcwatch::dryrun {

// For streams, graphs and nodes.
std::uint32_t new_id();

struct LaunchShape {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes;
  cudaStream_t stream;
};

// A kernel's launch, or else a host function.
struct Node {
  const Kernel* kernel;
  LaunchShape shape;
  std::function<void()> host_function;
  std::uint32_t id = new_id();
};

// Also serves as an executable graph.
struct Graph {
  std::uint32_t id = new_id();
  std::deque<Node> nodes;
};

// Shared by the streams and events that have joined a capture. `graph` is null once that has ended.
struct Capture {
  Graph* graph;
};

struct Stream {
  unsigned flags = 0;
  int priority = 0;
  int device = current_device();
  std::uint32_t id = new_id();
  std::shared_ptr<Capture> capture;
};

// Null, cudaStreamLegacy and cudaStreamPerThread all stand for this thread's default stream.
Stream& stream_of(cudaStream_t handle);

// The graph that the stream's work is being captured into, or null.
Graph* capturing_graph(cudaStream_t stream);
cudaError_t begin_capture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t end_capture(cudaStream_t stream, Graph** graph);

Graph* clone_graph(Graph& original);
// False if their nodes differ in number.
bool update_graph(Graph& executable, Graph& source);
void destroy_graph(Graph* graph);
void launch_graph(Graph& graph, cudaStream_t stream);

// `arguments` may be null.
cudaError_t launch_kernel(const void* function, const LaunchShape& shape, void** arguments);
// Stands for whatever a library's function would launch, under that function's name, so that graphs hold it.
void launch_library_kernel(const char* function, cudaStream_t stream);
void launch_host_function(cudaStream_t stream, std::function<void()> function);

}  // namespace tcwatch::dryrun
