// CUDA graphs. Cloning and instantiating make new nodes, and a replay's records carry the newest ids.
#include <atomic>
#include <list>
#include <utility>

#include "tests/standin/model.hpp"

struct CUgraphNode_st {
  std::uint64_t id;
  standin::Kernel kernel;
};

struct CUgraph_st {
  std::uint32_t id;
  std::list<CUgraphNode_st> nodes;
};

struct CUgraphExec_st {
  CUgraph graph;
};

namespace standin {
namespace {

std::atomic<std::uint32_t> last_graph = 0;
thread_local CUgraph capturing = nullptr;

CUgraphNode add_node(CUgraph graph, const Kernel& kernel) {
  graph->nodes.push_back({std::uint64_t{graph->id} << 32 | graph->nodes.size(), kernel});
  CUpti_GraphData data{.graph = graph, .node = &graph->nodes.back(), .nodeType = CU_GRAPH_NODE_TYPE_KERNEL};
  resource_event(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &data);
  return data.node;
}

CUgraph clone(CUgraph original) {
  auto* graph = new CUgraph_st{++last_graph};
  for (CUgraphNode_st& node : original->nodes) {
    CUpti_GraphData data{graph, original, add_node(graph, node.kernel), &node};
    resource_event(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &data);
  }
  return graph;
}

void destroy(CUgraph graph) {
  CUpti_GraphData data{graph};
  resource_event(CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING, &data);
  delete graph;
}

template <class Parameters>
CUresult succeed(CUpti_CallbackId id, const Parameters& parameters, auto body) {
  return traced(id, &parameters, nullptr, [&](std::uint32_t correlation) {
    body(correlation);
    return CUDA_SUCCESS;
  });
}

}  // namespace

bool capture(const Kernel& kernel) {
  return capturing != nullptr && add_node(capturing, kernel) != nullptr;
}

std::uint64_t id_of(CUgraphNode node) {
  return node->id;
}

}  // namespace standin

using namespace standin;

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return succeed(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2,
                 cuStreamBeginCapture_v2_params{stream, mode},
                 [](auto) { capturing = new CUgraph_st{++last_graph}; });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return succeed(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, cuStreamEndCapture_params{stream, graph},
                 [&](auto) { *graph = std::exchange(capturing, nullptr); });
}

CUresult cuGraphClone(CUgraph* copy, CUgraph original) {
  return succeed(CUPTI_DRIVER_TRACE_CBID_cuGraphClone, cuGraphClone_params{copy, original},
                 [&](auto) { *copy = clone(original); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return succeed(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags,
                 cuGraphInstantiateWithFlags_params{executable, graph, flags},
                 [&](auto) { *executable = new CUgraphExec_st{clone(graph)}; });
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* result) {
  const cuGraphExecUpdate_v2_params parameters{executable, graph, result};
  return traced(CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2, &parameters, nullptr, [&](std::uint32_t) {
    if (graph->nodes.size() != executable->graph->nodes.size()) return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    auto replacement = graph->nodes.begin();
    for (CUgraphNode_st& node : executable->graph->nodes) node.kernel = (replacement++)->kernel;
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  const CUgraph_st& graph = *executable->graph;
  return succeed(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, cuGraphLaunch_params{executable, stream},
                 [&](std::uint32_t correlation) {
                   for (const auto& node : graph.nodes) run(node.kernel, correlation, graph.id, node.id);
                 });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return succeed(CUPTI_DRIVER_TRACE_CBID_cuGraphDestroy, cuGraphDestroy_params{graph},
                 [&](auto) { destroy(graph); });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return succeed(CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy, cuGraphExecDestroy_params{executable},
                 [&](auto) {
                   destroy(executable->graph);
                   delete executable;
                 });
}
