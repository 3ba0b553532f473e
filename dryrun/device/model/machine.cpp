#include "dryrun/device/model/machine.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "dryrun/device/process.hpp"

namespace tcwatch::dryrun {
namespace {

constexpr int kOldestDriver = 13000;

// A device's CUcontext is the address of its element.
constinit std::array<std::atomic<bool>, kMaxDevices> active_contexts{};

std::optional<int> count_in(const char* variable) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return std::nullopt;
  const auto count = parse_integer(text);
  if (count && *count >= 1 && *count <= kMaxDevices) return static_cast<int>(*count);
  warn_once(formatted("{}='{}' is ignored: it is not a number from 1 to {}", variable, printable(text),
                      kMaxDevices));
  return std::nullopt;
}

// The ordinals in CUDA_VISIBLE_DEVICES, up to the first that is not valid. A UUID stands for the next GPU.
std::optional<std::vector<int>> chosen_devices() {
  const char* text = std::getenv("CUDA_VISIBLE_DEVICES");
  if (text == nullptr) return std::nullopt;
  std::vector<int> ordinals;
  for (const auto word : split(text, ',')) {
    const bool uuid = trim(word).starts_with("GPU-") || trim(word).starts_with("MIG-");
    const auto ordinal = uuid ? std::ssize(ordinals) : parse_integer(trim(word)).value_or(-1);
    if (ordinal < 0 || ordinal >= kMaxDevices || std::ssize(ordinals) == kMaxDevices) break;
    ordinals.push_back(static_cast<int>(ordinal));
  }
  return ordinals;
}

void inject_tool() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  if (path == nullptr || *path == '\0') return;
  void* library = dlopen(path, RTLD_LAZY);
  void* initialize = library == nullptr ? nullptr : dlsym(library, "InitializeInjection");
  if (initialize != nullptr) reinterpret_cast<int (*)()>(initialize)();
}

}  // namespace

const gpus::Gpu* described_gpu() {
  const char* id = std::getenv(kGpuVariable);
  try {
    if (id != nullptr) return &gpus::gpu_named(id);
    warn_once(
        "there is no GPU, since TCWATCH_DRY_RUN is not set. Start the job with `tcwatch run --dry-run GPU`");
  } catch (const Error& error) {
    warn_once(error.what());
  }
  return nullptr;
}

Machine describe_machine() {
  const gpus::Gpu* gpu = described_gpu();
  if (gpu == nullptr) return {};
  const auto chosen = chosen_devices();
  int implied = count_in("LOCAL_WORLD_SIZE").value_or(1);
  if (chosen && !chosen->empty()) implied = std::max(implied, std::ranges::max(*chosen) + 1);
  const int installed = count_in(kDevicesVariable).value_or(implied);
  const auto absent = [&](int ordinal) { return ordinal >= installed; };
  const auto visible = chosen ? std::ranges::find_if(*chosen, absent) - chosen->begin() : installed;
  return {gpu, gpus::limits_of(gpu->capability), installed, static_cast<int>(visible)};
}

const Machine& machine() {
  static const Machine fixed = describe_machine();
  return fixed;
}

cudaError_t start_device() {
  if (machine().visible == 0) return cudaErrorNoDevice;
  static std::atomic<bool> started;
  if (!started.load(std::memory_order_relaxed) && !started.exchange(true)) inject_tool();
  return cudaSuccess;
}

cudaError_t check_device(int device) {
  if (const auto status = start_device(); status != cudaSuccess) return status;
  if (device >= 0 && device < machine().visible) return cudaSuccess;
  if (device > 0) {
    refuse_once(
        formatted("the program asked for GPU {}, and sees {}. `tcwatch run --devices N` gives it more",
                  device, machine().visible));
  }
  return cudaErrorInvalidDevice;
}

int& current_device() {
  thread_local int device = 0;
  return device;
}

CUcontext context_of(int device) {
  return reinterpret_cast<CUcontext>(&active_contexts[device]);
}

int device_of(CUcontext context) {
  for (int device = 0; device < kMaxDevices; ++device) {
    if (context == context_of(device)) return device;
  }
  return current_device();
}

bool context_is_active(int device) {
  return active_contexts[device];
}

void activate_context(int device) {
  active_contexts[device].store(true, std::memory_order_relaxed);
}

int runtime_version() {
  int version = 0;
  auto* get =
      reinterpret_cast<cudaError_t (*)(int*)>(real_toolkit_function("libcudart", "cudaRuntimeGetVersion"));
  return get != nullptr && get(&version) == cudaSuccess ? version : 0;
}

int driver_version() {
  return std::max(kOldestDriver, runtime_version());
}

CUuuid uuid_of(int device) {
  CUuuid uuid{};
  std::strncpy(uuid.bytes, "tcwatch dry run", sizeof uuid.bytes);
  uuid.bytes[sizeof uuid.bytes - 1] = static_cast<char>(device);
  return uuid;
}

std::string pci_address_of(int device) {
  return formatted("0000:{:02X}:00.0", device + 1);
}

}  // namespace tcwatch::dryrun
