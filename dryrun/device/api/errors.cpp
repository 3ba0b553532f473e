#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/path.hpp"
#include "base/text.hpp"
#include "dryrun/device/api/entry.hpp"

namespace tcwatch::dryrun {
namespace {

thread_local cudaError_t last_error = cudaSuccess;
thread_local bool wording_an_error = false;

struct DriverError {
  CUresult code;
  const char* name;
  const char* text;
};

#define ERROR(code, text) {code, #code, text}
constexpr std::array kDriverErrors = std::to_array<DriverError>({
    ERROR(CUDA_SUCCESS, "no error"),
    ERROR(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    ERROR(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    ERROR(CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"),
    ERROR(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    ERROR(CUDA_ERROR_INVALID_IMAGE, "device kernel image is invalid"),
    ERROR(CUDA_ERROR_NO_BINARY_FOR_GPU, "no kernel image is available for execution on the device"),
    ERROR(CUDA_ERROR_FILE_NOT_FOUND, "file not found"),
    ERROR(CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"),
    ERROR(CUDA_ERROR_ILLEGAL_STATE, "the operation cannot be performed in the present state"),
    ERROR(CUDA_ERROR_NOT_FOUND, "named symbol not found"),
    ERROR(CUDA_ERROR_NOT_SUPPORTED, "operation not supported in a dry run"),
    ERROR(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "operation not permitted when stream is capturing"),
    ERROR(CUDA_ERROR_UNKNOWN, "unknown error"),
});

const DriverError& driver_error(CUresult code) {
  const auto* found = std::ranges::find(kDriverErrors, code, &DriverError::code);
  return found != kDriverErrors.end() ? *found : kDriverErrors.back();
}

// The real runtime returns error strings even when it finds no driver.
const char* ask_runtime(const char* function, cudaError_t code) {
  auto* real = reinterpret_cast<const char* (*)(cudaError_t)>(real_toolkit_function("libcudart", function));
  if (real == nullptr) return "unknown error";
  wording_an_error = true;
  const char* words = real(code);
  wording_an_error = false;
  return words;
}

int refuse(const char* call, int status) {
  refuse_once(formatted("{} is not supported by the null device, and fails", call));
  return status;
}

// These libraries probe for a driver themselves, and work well enough without one.
constexpr std::array kSelfSufficient =
    std::to_array<std::string_view>({"libcudnn", "libcublas", "libcupti", "libnvrtc", "libnvJitLink"});

}  // namespace

cudaError_t runtime_result(cudaError_t status) {
  if (status != cudaSuccess) last_error = status;
  return status;
}

int refuse_runtime(const char* call) {
  return refuse(call, runtime_result(cudaErrorNotSupported));
}

int refuse_driver(const char* call) {
  return refuse(call, CUDA_ERROR_NOT_SUPPORTED);
}

int refuse_cublas(const char* call) {
  constexpr int kCublasNotSupported = 15;
  return refuse(call, kCublasNotSupported);
}

int refuse_cudnn(const char* call) {
  constexpr int kCudnnNotSupported = 3000;
  return refuse(call, kCudnnNotSupported);
}

int refuse_nccl(const char* call) {
  constexpr int kNcclInvalidUsage = 5;
  return refuse(call, kNcclInvalidUsage);
}

TCWATCH_EXPORT cudaError_t cudaGetLastError() {
  return std::exchange(last_error, cudaSuccess);
}

TCWATCH_EXPORT cudaError_t cudaPeekAtLastError() {
  return last_error;
}

TCWATCH_EXPORT const char* cudaGetErrorName(cudaError_t code) {
  return ask_runtime(__func__, code);
}

TCWATCH_EXPORT const char* cudaGetErrorString(cudaError_t code) {
  return ask_runtime(__func__, code);
}

TCWATCH_EXPORT CUresult cuGetErrorName(CUresult code, const char** name) {
  store(name, driver_error(code).name);
  return CUDA_SUCCESS;
}

TCWATCH_EXPORT CUresult cuGetErrorString(CUresult code, const char** text) {
  store(text, driver_error(code).text);
  return CUDA_SUCCESS;
}

// Only NVIDIA's own runtime asks for the driver's private tables, which the null device does not imitate.
TCWATCH_EXPORT CUresult cuGetExportTable(const void** table, const CUuuid* /*id*/) {
  store(table, nullptr);
  if (wording_an_error) return CUDA_ERROR_NOT_SUPPORTED;
  Dl_info caller{};
  dladdr(__builtin_return_address(0), &caller);
  const std::string_view path = caller.dli_fname != nullptr ? caller.dli_fname : "the program";
  const std::string_view file = base_name(path);
  if (file.starts_with("libcudart")) {
    refuse_once(
        formatted("{} was called through a handle or for a function that the null device does not know; such "
                  "calls fail",
                  printable(file)));
  } else if (std::ranges::none_of(kSelfSufficient, [&](auto name) { return file.starts_with(name); })) {
    refuse_once(
        formatted("{} has a statically linked CUDA runtime, which cannot be dry-run, so its CUDA calls fail. "
                  "If you build it, link it with `nvcc -cudart shared`",
                  printable(path)));
  }
  return CUDA_ERROR_NOT_SUPPORTED;
}

}  // namespace tcwatch::dryrun
