// Stands in for the driver's NVML, and aborts where a caller breaks the contract in nvml.h.
// NVML_STANDIN lists the GPUs (hopper, ampere, mig, denied) and the faults (no-permission, no-gpm, hang).
// GPU N reads 90 + N percent utilisation. The UUIDs are those of tests/standin, in the opposite order.
#include <nvml.h>
#include <unistd.h>

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

#include "cli/monitor/nvml_api.hpp"

struct nvmlDevice_st {
  std::string kind;
  unsigned index;
  unsigned instance = 0;  // 0 for a whole GPU
};

struct nvmlGpmSample_st {
  nvmlDevice_t device = nullptr;
  unsigned instance = 0;
  std::chrono::steady_clock::time_point taken;
};

namespace {

using namespace tcwatch::cli::nvml;

// The monitor's own declarations, in the header's terms.
// clang-format off
template <class T> struct Real { using Type = T; };
template <class T> using RealType = typename Real<T>::Type;
template <> struct Real<Handle> { using Type = nvmlDevice_t; };
template <> struct Real<Handle*> { using Type = nvmlDevice_t*; };
template <> struct Real<GpmSample> { using Type = nvmlGpmSample_t; };
template <> struct Real<GpmSample*> { using Type = nvmlGpmSample_t*; };
template <> struct Real<Utilization*> { using Type = nvmlUtilization_t*; };
template <> struct Real<GpmSupport*> { using Type = nvmlGpmSupport_t*; };
template <> struct Real<GpmMetrics*> { using Type = nvmlGpmMetricsGet_t*; };
template <> struct Real<Status> { using Type = nvmlReturn_t; };
template <class R, class... P> struct Real<R(P...)> { using Type = RealType<R>(RealType<P>...); };
// clang-format on

#define SAME_SIGNATURE(name, signature) static_assert(std::is_same_v<RealType<signature>, decltype(name)>);
TCWATCH_NVML_FUNCTIONS(SAME_SIGNATURE)

static_assert(sizeof(Status) == sizeof(nvmlReturn_t));
static_assert(kSuccess == NVML_SUCCESS && kNotSupported == NVML_ERROR_NOT_SUPPORTED);
static_assert(kTextSize == NVML_DEVICE_UUID_V2_BUFFER_SIZE);
static_assert(sizeof(Utilization) == sizeof(nvmlUtilization_t));
static_assert(sizeof(GpmSupport) == sizeof(nvmlGpmSupport_t));
static_assert(sizeof(GpmMetric) == sizeof(nvmlGpmMetric_t));
static_assert(sizeof(GpmMetrics) >= sizeof(nvmlGpmMetricsGet_t));
static_assert(offsetof(GpmMetrics, metrics) == offsetof(nvmlGpmMetricsGet_t, metrics));

constexpr std::string_view kHex = "0123456789abcdef";
constexpr unsigned kInstances[] = {5, 0, 9};  // by slot; 0 is an empty one

bool started = false;
int live_samples = 0;
std::vector<nvmlDevice_st> gpus;
std::vector<nvmlDevice_st> parts;

void require(bool condition, const char* rule) {
  if (condition) return;
  std::fprintf(stderr, "NVML contract broken: %s\n", rule);
  std::abort();
}

std::string setting() {
  const char* text = std::getenv("NVML_STANDIN");
  return text != nullptr ? text : "hopper";
}

bool has_fault(const char* name) {
  return setting().find(name) != std::string::npos;
}

nvmlReturn_t give(const std::string& text, char* buffer, unsigned size) {
  if (text.size() >= size) return NVML_ERROR_INSUFFICIENT_SIZE;
  std::memcpy(buffer, text.c_str(), text.size() + 1);
  return NVML_SUCCESS;
}

nvmlReturn_t take(nvmlDevice_t device, unsigned instance, nvmlGpmSample_t sample) {
  require(device->kind != "ampere", "GPM needs a device that supports it");
  require(device->instance == 0, "GPM samples are taken from the parent GPU");
  if (has_fault("no-gpm")) return NVML_ERROR_NO_PERMISSION;
  *sample = {device, instance, std::chrono::steady_clock::now()};
  return NVML_SUCCESS;
}

}  // namespace

nvmlReturn_t nvmlInit_v2() {
  if (has_fault("no-permission")) return NVML_ERROR_NO_PERMISSION;
  while (has_fault("hang")) pause();
  std::istringstream words(setting());
  for (std::string word; words >> word;) {
    if (!word.starts_with("no-")) gpus.push_back({word, static_cast<unsigned>(gpus.size())});
  }
  parts.reserve(gpus.size() * std::size(kInstances));
  started = true;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown() {
  require(started, "shutdown follows a successful start");
  require(live_samples == 0, "every sample is freed");
  started = false;
  return NVML_SUCCESS;
}

const char* nvmlErrorString(nvmlReturn_t result) {
  return result == NVML_ERROR_NO_PERMISSION ? "Insufficient Permissions" : "Unknown Error";
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  require(started, "NVML is started first");
  *count = gpus.size();
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  if (gpus.at(index).kind == "denied") return NVML_ERROR_NO_PERMISSION;
  *device = &gpus[index];
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
  const std::size_t ordinal = gpus.size() - 1 - device->index;
  std::string text = device->instance == 0 ? "GPU" : "MIG";
  for (std::size_t byte = 0; byte < 16; ++byte) {
    if (byte <= 10 && byte != 2 && byte % 2 == 0) text += '-';
    text += {kHex[ordinal + device->instance], kHex[byte]};
  }
  return give(text, uuid, length);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned length) {
  return give(device->kind == "ampere" ? "NVIDIA A100-SXM4-80GB" : "NVIDIA H100 80GB HBM3", name, length);
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int* major, int* minor) {
  *major = device->kind == "ampere" ? 8 : 9;
  *minor = 0;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* utilization) {
  if (device->kind == "mig") return NVML_ERROR_NOT_SUPPORTED;
  *utilization = {.gpu = 90 + device->index, .memory = 7};
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* power) {
  if (device->instance != 0) return NVML_ERROR_INVALID_ARGUMENT;
  *power = 350'500;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned* count) {
  *count = device->kind == "mig" ? std::size(kInstances) : 0;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t* part) {
  require(index < std::size(kInstances), "a MIG index is below the maximum count");
  if (kInstances[index] == 0) return NVML_ERROR_NOT_FOUND;
  *part = &parts.emplace_back(nvmlDevice_st{device->kind, device->index, kInstances[index]});
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned* id) {
  *id = device->instance;
  return device->instance != 0 ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t* support) {
  require(support->version == NVML_GPM_SUPPORT_VERSION, "the support query has its version");
  support->isSupportedDevice = device->kind != "ampere";
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t* sample) {
  *sample = new nvmlGpmSample_st;
  ++live_samples;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) {
  delete sample;
  --live_samples;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample) {
  return take(device, 0, sample);
}

nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t device, unsigned instance, nvmlGpmSample_t sample) {
  return take(device, instance, sample);
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t* request) {
  const nvmlGpmSample_st& first = *request->sample1;
  const nvmlGpmSample_st& second = *request->sample2;
  require(request->version == NVML_GPM_METRICS_GET_VERSION, "the metrics query has its version");
  require(first.device != nullptr && first.device == second.device && first.instance == second.instance,
          "both samples are of one device");
  require(second.taken - first.taken > std::chrono::milliseconds(100),
          "samples are over 100 ms apart, in order");
  for (unsigned index = 0; index < request->numMetrics; ++index) {
    nvmlGpmMetric_t& metric = request->metrics[index];
    metric.nvmlReturn = NVML_SUCCESS;
    switch (metric.metricId) {
      case NVML_GPM_METRIC_GRAPHICS_UTIL:
        metric.value = 85;
        break;
      case NVML_GPM_METRIC_SM_UTIL:
        metric.value = 80;
        break;
      case NVML_GPM_METRIC_SM_OCCUPANCY:
        metric.value = 25;
        break;
      case NVML_GPM_METRIC_ANY_TENSOR_UTIL:
        metric.value = 40 + first.instance;
        break;
      case NVML_GPM_METRIC_DRAM_BW_UTIL:
        // A value without its status is not valid.
        metric.value = 30;
        if (first.instance != 0) metric.nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
        break;
      default:
        metric.nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
    }
  }
  return NVML_SUCCESS;
}
