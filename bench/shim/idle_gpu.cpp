#include "bench/shim/idle_gpu.hpp"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>
#include <cupti.h>

#include <array>
#include <atomic>
#include <cstring>

namespace {

using Record = CUpti_ActivityKernel9;

// Until a client comes, the same work is done for nobody.
CUpti_CallbackFunc callback = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
CUpti_BuffersCallbackRequestFunc request = [](std::uint8_t** buffer, size_t* size, size_t*) {
  alignas(Record) thread_local std::array<std::uint8_t, std::size_t{1} << 20> own;
  *buffer = own.data();
  *size = own.size();
};
CUpti_BuffersCallbackCompleteFunc complete = [](CUcontext, std::uint32_t, std::uint8_t*, size_t, size_t) {};

std::atomic<std::uint32_t> last_correlation = 0;
std::atomic<bool> records_off = false;
std::array<std::atomic<bool>, 1024> enabled{};  // by the driver's ids

struct Buffer {
  std::uint8_t* bytes;
  size_t size, used;
};
thread_local Buffer buffer{};

// A full buffer is handed back on the launching thread, so that its reading is timed too.
Record& next_record() {
  if (buffer.used + sizeof(Record) > buffer.size) {
    if (buffer.bytes != nullptr) complete(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
    size_t most_records = 0;
    request(&buffer.bytes, &buffer.size, &most_records);
    buffer.used = 0;
  }
  void* place = buffer.bytes + buffer.used;
  buffer.used += sizeof(Record);
  return *static_cast<Record*>(std::memset(place, 0, sizeof(Record)));
}

void call_back(CUpti_CallbackId id, const void* parameters, const char* symbol, std::uint32_t correlation) {
  if (!enabled.at(id).load(std::memory_order_relaxed)) return;
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData data{.functionParams = parameters,
                          .functionReturnValue = &result,
                          .symbolName = symbol,
                          .context = reinterpret_cast<CUcontext>(&last_correlation),
                          .correlationId = correlation};
  for (const auto site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
    data.callbackSite = site;
    callback(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  }
}

// cuBLAS asks for its kernel's function before each launch.
cublasStatus_t launch_gemm() {
  if (!idle_gemms_launch) return CUBLAS_STATUS_SUCCESS;
  auto* function = reinterpret_cast<CUfunction>(&last_correlation);
  const cuKernelGetFunction_params parameters{&function, reinterpret_cast<CUkernel>(&records_off)};
  call_back(CUPTI_DRIVER_TRACE_CBID_cuKernelGetFunction, &parameters, nullptr, 0);
  idle_launch("nvjet_sm90_hsh_128x256_64x4_2x1_v_bz_coopA_NNT");
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

bool idle_gemms_launch = false;

void idle_launch(const char* kernel) {
  const std::uint32_t correlation = ++last_correlation;
  auto* function = reinterpret_cast<CUfunction>(&last_correlation);
  const cuLaunchKernel_params parameters{function, 1, 1, 1, 128, 1, 1};
  call_back(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &parameters, kernel, correlation);
  const bool recorded = !records_off.load(std::memory_order_relaxed);
  if (!recorded) return;
  Record& record = next_record();
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.start = std::uint64_t{correlation} * 1000;
  record.end = record.start + 900;
  record.correlationId = correlation;
  record.name = kernel;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc client, void*) {
  callback = client;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(std::uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) enabled.at(id) = on != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete) {
  request = on_request;
  complete = on_complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind) {
  records_off = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind) {
  records_off = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* bytes, size_t used, CUpti_Activity** record) {
  std::uint8_t* next = *record == nullptr ? bytes : reinterpret_cast<std::uint8_t*>(*record) + sizeof(Record);
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < bytes + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUresult cuInit(unsigned) {
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  *device = 0;
  return CUDA_SUCCESS;
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = reinterpret_cast<cublasHandle_t>(&last_correlation);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetMathMode(cublasHandle_t, cublasMath_t* mode) {
  *mode = CUBLAS_DEFAULT_MATH;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
                            const void*, cudaDataType, int, const void*, cudaDataType, int, const void*,
                            void*, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t) {
  return launch_gemm();
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t, const void*, const void*,
                              cublasLtMatrixLayout_t, const void*, cublasLtMatrixLayout_t, const void*,
                              const void*, cublasLtMatrixLayout_t, void*, cublasLtMatrixLayout_t,
                              const cublasLtMatmulAlgo_t*, void*, size_t, cudaStream_t) {
  return CUBLAS_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t, cudnnBackendDescriptor_t, cudnnBackendDescriptor_t) {
  return CUDNN_STATUS_SUCCESS;
}
