#include "cupti/launches.hpp"

#include "capture/live/counter.hpp"
#include "capture/live/trials.hpp"

namespace tcwatch::cupti {
namespace {

using namespace live;

// The launch of a kernel or a graph that this thread is inside.
struct OpenLaunch {
  KernelCounter* counter;
  Replay* replay;
  std::uint32_t correlation;
  WindowPhase phase;
};
constinit thread_local OpenLaunch open_launch{};

// The module that CUPTI announced during the driver's function that this thread is inside.
struct LoadedModule {
  int device;
  std::uint32_t id;
};
constinit thread_local std::optional<LoadedModule> loaded_module;
constinit thread_local std::uint32_t last_entry = 0;  // the correlation id of a kernel's launch

struct KnownContext {
  CUcontext context;
  std::uint32_t uid;
  int device;
};
constinit thread_local KnownContext last_context{};

KernelLaunch kernel_of(Role role, const CUpti_CallbackData& data) {
  // With no context, the name has been seen to be an invalid pointer.
  KernelLaunch kernel{data.context != nullptr && data.symbolName != nullptr ? data.symbolName : ""};
  kernel.handle = reinterpret_cast<std::uintptr_t>(parameter(data, role == Role::launch_ex ? 1 : 0));
  if (role == Role::launch && data.functionParams != nullptr) {
    kernel.config = config_from(*static_cast<const cuLaunchKernel_params*>(data.functionParams));
  } else if (role == Role::launch_ex && parameter(data, 0) != nullptr) {
    kernel.config = config_from(*parameter<const CUlaunchConfig*>(data, 0));
  }
  return kernel;
}

}  // namespace

void Launches::on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  const DriverCall call = driver_call(id);
  const bool entry = data.callbackSite == CUPTI_API_ENTER;
  if (call.role == Role::none) return;
  if (entry) {
    // A pause can begin between a launch's entry and its exit.
    open_launch = {};
    loaded_module.reset();
  }
  if (call.launches_kernel()) return entry ? begin_launch(call.role, data) : end_launch(call.role, data);
  if (call.role == Role::replay) return entry ? begin_replay(data) : end_replay(data);
  if (call.role >= Role::add_node) return graph_calls_.on_call(call, data);
  if (call.role >= Role::load) return entry ? void() : on_handle(call.role, data);
  on_other_call(call.role, data);
}

int Launches::device_of(const CUpti_CallbackData& data) {
  if (data.context != last_context.context || data.contextUid != last_context.uid) {
    last_context = {data.context, data.contextUid, library_.device_of(data.context)};
    windows_.contexts().add(data.context);
  }
  return last_context.device;
}

// Counted here, since its record can come before its exit.
void Launches::begin_launch(Role role, const CUpti_CallbackData& data) {
  last_entry = data.correlationId;
  KernelLaunch kernel = kernel_of(role, data);
  kernel.device = device_of(data);
  KernelCounter& counter = counter_for(kernel);
  add(counter.record->launches);
  open_launch = {&counter, nullptr, data.correlationId, windows_.phase()};
  if (!load(counter.history.has_record))
    windows_.ask_for_window(counter.history, load(counter.record->launches), data.correlationId);
  if (windows_.phase().may_record()) timings_.correlations().expect(data.correlationId, counter);
}

// A library call's kernels follow the call. Any other launch is sampled, and may prove to be a trial.
KernelCounter& Launches::counter_for(const KernelLaunch& kernel) {
  ThreadCounters& counters = thread_counters();
  const Owner owner = current_owner(kernel.device);
  if (this_thread.in_call && this_thread.call != nullptr) return kernels_.counter(counters, owner, kernel);
  if (!still_in_trial()) {
    KernelCounter& counter = kernels_.counter(counters, owner, kernel);
    if (counter.sampler.due()) counters.sample(counter, hearing == Hearing::for_now ? windows_.weight() : 1);
    if (!this_thread.trial) return counter;
  }
  return kernels_.counter(counters, counters.trial_owner(kernel.device), kernel);
}

void Launches::end_launch(Role role, const CUpti_CallbackData& data) {
  // Its code is known only now if its module has just loaded. That may also have ended a pause.
  if (loaded_module || last_entry != data.correlationId) {
    if (loaded_module) bind_loaded_module(kernel_of(role, data).handle);
    take_back_launch();
    begin_launch(role, data);
  }
  if (status_of(data) != CUDA_SUCCESS) take_back_launch();
  if (this_thread.call == nullptr) ++this_thread.launches_around;
  const OpenLaunch launch = std::exchange(open_launch, {});
  if (launch.counter == nullptr) return;
  listener_.count_launch(*launch.counter);
  windows_.launched(launch.counter->history, 1, launch.phase, launch.correlation);
}

// For a launch that failed, or that was captured into a graph.
void Launches::take_back_launch() {
  const OpenLaunch launch = std::exchange(open_launch, {});
  if (launch.counter == nullptr) return;
  store(launch.counter->record->launches, load(launch.counter->record->launches) - 1);
  timings_.correlations().take(launch.correlation);
}

void Launches::begin_replay(const CUpti_CallbackData& data) {
  device_of(data);
  Replay& replay = graphs_.replay_of(parameter(data, 0));
  open_launch = {nullptr, &replay, data.correlationId, windows_.phase()};
  if (!replay.every_kernel_has_record())
    windows_.ask_for_window(replay.history, (replay.launches + 1) * replay.kernels, data.correlationId);
}

void Launches::end_replay(const CUpti_CallbackData& data) {
  const OpenLaunch launch = std::exchange(open_launch, {});
  if (launch.replay == nullptr || status_of(data) != CUDA_SUCCESS) return;
  launch.replay->count_launch();
  windows_.launched(launch.replay->history, launch.replay->kernels, launch.phase, launch.correlation);
}

void Launches::on_other_call(Role role, const CUpti_CallbackData& data) {
  if (data.callbackSite == CUPTI_API_ENTER) {
    if (role == Role::begin_capture) {
      windows_.captures().begin(parameter<CUstream>(data, 0));
      listener_.resume();
    }
    if (role == Role::end_context) windows_.flush_before_context_ends();
    return;
  }
  const CUresult status = status_of(data);
  // A capture that was invalidated ends with an error.
  const bool capture_over = (role == Role::begin_capture && status != CUDA_SUCCESS) ||
                            (role == Role::end_capture && status != CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD) ||
                            (role == Role::destroy_stream && status == CUDA_SUCCESS);
  if (capture_over) windows_.captures().end(parameter<CUstream>(data, 0));
}

void Launches::on_handle(Role role, const CUpti_CallbackData& data) {
  if (status_of(data) != CUDA_SUCCESS) return;
  const auto handle = reinterpret_cast<Handles::Handle>(result_handle(data));
  if (role == Role::load) {
    kernels_.handles().add_container(handle);
  } else {
    const char* name = role == Role::function_by_name ? parameter<const char*>(data, 2) : nullptr;
    const auto source = reinterpret_cast<Handles::Handle>(parameter(data, 1));
    const bool is_new = kernels_.handles().add(handle, source, name != nullptr ? name : "");
    if (is_new) listener_.resume();
    if (is_new || role == Role::function_of_kernel) listener_.hear_kernel_functions(is_new);
  }
  if (loaded_module) bind_loaded_module(handle);
}

void Launches::bind_loaded_module(std::uint64_t handle) {
  kernels_.bind_module(handle, loaded_module->device, loaded_module->id);
  loaded_module.reset();
}

void Launches::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) return windows_.contexts().remove(data.context);
  if (data.resourceDescriptor == nullptr) return;
  const auto* module = static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
  const auto* graph = static_cast<const CUpti_GraphData*>(data.resourceDescriptor);
  switch (id) {
    case CUPTI_CBID_RESOURCE_MODULE_LOADED:
      listener_.resume();
      if (module->pCubin == nullptr || module->cubinSize == 0) return;
      loaded_module = {library_.device_of(data.context), module->moduleId};
      return kernels_.load_module(loaded_module->device, module->moduleId,
                                  {module->pCubin, module->cubinSize});
    case CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING:
      return kernels_.unload_module(library_.device_of(data.context), module->moduleId);
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED:
      if (graph_calls_.on_node_created(data.context, *graph, open_launch.counter)) take_back_launch();
      return;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED:
      return graph_calls_.on_node_cloned(*graph);
    case CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING:
      return graphs_.destroy(graph->graph);
    default:
      return;
  }
}

}  // namespace tcwatch::cupti
