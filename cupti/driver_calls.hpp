// The driver's functions that CUPTI is asked to call back for. The runtime's are left out: they go through
// these, and would count a launch twice.
#pragma once

#include <cupti.h>

#include <array>
#include <cstdint>

namespace tcwatch::cupti {

enum class Role : std::uint8_t {
  none,
  launch,
  launch_ex,
  old_launch,
  replay,
  begin_capture,
  end_capture,
  destroy_stream,
  end_context,
  // These give out a handle: of a module or a library, of a library's module, or of a kernel.
  load,
  module_of_library,
  function_by_name,
  function_of_kernel,
  // From here on they build and change graphs.
  add_node,
  set_node,
  set_executable_node,
  enable_node,
  destroy_node,
  clone,
  instantiate,
  update,
  destroy_executable,
};

// How a function describes a node: by CUDA_KERNEL_NODE_PARAMS, a child CUgraph, or CUgraphNodeParams.
enum class NodeForm : std::uint8_t { none, kernel, child, any };

struct DriverCall {
  CUpti_CallbackId id = 0;
  Role role = Role::none;
  NodeForm form = NodeForm::none;
  std::uint8_t parameter = 0;  // which one holds that description

  bool launches_kernel() const { return role >= Role::launch && role < Role::replay; }
};

#define TCWATCH_ID(name) CUPTI_DRIVER_TRACE_CBID_##name
// A bare number is of a function that is newer than the oldest headers that tcwatch builds with.
inline constexpr auto kDriverCalls = std::to_array<DriverCall>({
    {TCWATCH_ID(cuLaunchKernel), Role::launch},
    {TCWATCH_ID(cuLaunchKernel_ptsz), Role::launch},
    {TCWATCH_ID(cuLaunchCooperativeKernel), Role::launch},
    {TCWATCH_ID(cuLaunchCooperativeKernel_ptsz), Role::launch},
    {TCWATCH_ID(cuLaunchKernelEx), Role::launch_ex},
    {TCWATCH_ID(cuLaunchKernelEx_ptsz), Role::launch_ex},
    {TCWATCH_ID(cuLaunch), Role::old_launch},
    {TCWATCH_ID(cuLaunchGrid), Role::old_launch},
    {TCWATCH_ID(cuLaunchGridAsync), Role::old_launch},
    {TCWATCH_ID(cuLaunchCooperativeKernelMultiDevice), Role::old_launch},
    {TCWATCH_ID(cuGraphLaunch), Role::replay},
    {TCWATCH_ID(cuGraphLaunch_ptsz), Role::replay},

    {TCWATCH_ID(cuStreamBeginCapture), Role::begin_capture},
    {TCWATCH_ID(cuStreamBeginCapture_ptsz), Role::begin_capture},
    {TCWATCH_ID(cuStreamBeginCapture_v2), Role::begin_capture},
    {TCWATCH_ID(cuStreamBeginCapture_v2_ptsz), Role::begin_capture},
    {720, Role::begin_capture},  // cuStreamBeginCaptureToGraph
    {721, Role::begin_capture},  // cuStreamBeginCaptureToGraph_ptsz
    {846, Role::begin_capture},  // cuStreamBeginRecaptureToGraph
    {847, Role::begin_capture},  // cuStreamBeginRecaptureToGraph_ptsz
    {TCWATCH_ID(cuStreamEndCapture), Role::end_capture},
    {TCWATCH_ID(cuStreamEndCapture_ptsz), Role::end_capture},
    {TCWATCH_ID(cuStreamDestroy_v2), Role::destroy_stream},

    {TCWATCH_ID(cuCtxDestroy), Role::end_context},
    {TCWATCH_ID(cuCtxDestroy_v2), Role::end_context},
    {TCWATCH_ID(cuDevicePrimaryCtxReset), Role::end_context},
    {TCWATCH_ID(cuDevicePrimaryCtxReset_v2), Role::end_context},

    {TCWATCH_ID(cuModuleLoad), Role::load},
    {TCWATCH_ID(cuModuleLoadData), Role::load},
    {TCWATCH_ID(cuModuleLoadDataEx), Role::load},
    {TCWATCH_ID(cuModuleLoadFatBinary), Role::load},
    {TCWATCH_ID(cuLibraryLoadData), Role::load},
    {TCWATCH_ID(cuLibraryLoadFromFile), Role::load},
    {TCWATCH_ID(cuLibraryGetModule), Role::module_of_library},
    {TCWATCH_ID(cuModuleGetFunction), Role::function_by_name},
    {TCWATCH_ID(cuLibraryGetKernel), Role::function_by_name},
    {TCWATCH_ID(cuKernelGetFunction), Role::function_of_kernel},

    {TCWATCH_ID(cuGraphAddKernelNode), Role::add_node, NodeForm::kernel, 4},
    {TCWATCH_ID(cuGraphAddKernelNode_v2), Role::add_node, NodeForm::kernel, 4},
    {TCWATCH_ID(cuGraphAddChildGraphNode), Role::add_node, NodeForm::child, 4},
    {712, Role::add_node, NodeForm::any, 4},  // cuGraphAddNode
    {723, Role::add_node, NodeForm::any, 5},  // cuGraphAddNode_v2
    {863, Role::add_node, NodeForm::any, 5},  // cuGraphAddNode_v3
    {TCWATCH_ID(cuGraphKernelNodeSetParams), Role::set_node, NodeForm::kernel, 1},
    {TCWATCH_ID(cuGraphKernelNodeSetParams_v2), Role::set_node, NodeForm::kernel, 1},
    {713, Role::set_node, NodeForm::any, 1},  // cuGraphNodeSetParams
    {864, Role::set_node, NodeForm::any, 1},  // cuGraphNodeSetParams_v2
    {TCWATCH_ID(cuGraphExecKernelNodeSetParams), Role::set_executable_node, NodeForm::kernel, 2},
    {TCWATCH_ID(cuGraphExecKernelNodeSetParams_v2), Role::set_executable_node, NodeForm::kernel, 2},
    {TCWATCH_ID(cuGraphExecChildGraphNodeSetParams), Role::set_executable_node, NodeForm::child, 2},
    {714, Role::set_executable_node, NodeForm::any, 2},  // cuGraphExecNodeSetParams
    {TCWATCH_ID(cuGraphNodeSetEnabled), Role::enable_node},
    {TCWATCH_ID(cuGraphDestroyNode), Role::destroy_node},
    {TCWATCH_ID(cuGraphClone), Role::clone},
    {TCWATCH_ID(cuGraphInstantiate), Role::instantiate},
    {TCWATCH_ID(cuGraphInstantiate_v2), Role::instantiate},
    {TCWATCH_ID(cuGraphInstantiateWithFlags), Role::instantiate},
    {TCWATCH_ID(cuGraphInstantiateWithParams), Role::instantiate},
    {TCWATCH_ID(cuGraphInstantiateWithParams_ptsz), Role::instantiate},
    {TCWATCH_ID(cuGraphExecUpdate), Role::update},
    {TCWATCH_ID(cuGraphExecUpdate_v2), Role::update},
    {TCWATCH_ID(cuGraphExecDestroy), Role::destroy_executable},
});
#undef TCWATCH_ID

inline DriverCall driver_call(CUpti_CallbackId id) {
  static constexpr auto kById = [] {
    std::array<DriverCall, 1024> calls{};
    for (const DriverCall& call : kDriverCalls) calls.at(call.id) = call;
    return calls;
  }();
  return id < kById.size() ? kById[id] : DriverCall{};
}

// For a function whose parameters up to this one are all pointers, handles or size_t.
template <class Pointer = const void*>
Pointer parameter(const CUpti_CallbackData& data, std::size_t index) {
  if (data.functionParams == nullptr) return nullptr;
  return static_cast<Pointer>(static_cast<void* const*>(data.functionParams)[index]);
}

// What the function gave through its first parameter.
template <class Handle = void*>
Handle result_handle(const CUpti_CallbackData& data) {
  const auto* place = parameter<Handle*>(data, 0);
  return place != nullptr ? *place : nullptr;
}

// Only at the function's exit.
inline CUresult status_of(const CUpti_CallbackData& data) {
  return data.functionReturnValue != nullptr ? *static_cast<CUresult*>(data.functionReturnValue)
                                             : CUDA_SUCCESS;
}

}  // namespace tcwatch::cupti
