// The functions of cuBLAS, cuBLASLt and cuDNN that need a GPU. Each hands its call to the script.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>

#include <atomic>

#include "tests/standin/model.hpp"

struct cublasContext {
  cublasMath_t math_mode = CUBLAS_DEFAULT_MATH;
};

namespace {

std::atomic<int (*)(const StandinCall*)> current_script = nullptr;

thread_local const StandinKernels* repeated = nullptr;

void launch_all(const StandinKernels& kernels) {
  standin_launch_many(kernels.name, kernels.duration_ns, kernels.quirks, kernels.count);
}

int launch_repeated(const StandinCall* /*call*/) {
  launch_all(*repeated);
  return 0;
}

template <class Status>
Status play(const StandinCall& call) {
  standin::enter_cuda();
  const auto script = repeated != nullptr ? launch_repeated : current_script.load();
  standin::in_library_call = true;
  const int status = script != nullptr ? script(&call) : 0;
  standin::in_library_call = false;
  return static_cast<Status>(status);
}

template <class Status>
Status create(auto** handle) {
  cuInit(0);
  *handle = reinterpret_cast<std::remove_reference_t<decltype(*handle)>>(new cublasContext());
  return Status{};
}

}  // namespace

void standin_script(int (*script)(const StandinCall*)) {
  current_script = script;
}

void standin_repeat(std::uint64_t times, int m, int type, const StandinKernels* kernels, int kinds) {
  cublasContext handle;
  void* data = reinterpret_cast<void*>(0x10000);
  const auto of = static_cast<cudaDataType>(type);
  repeated = kernels;
  for (std::uint64_t i = 0; i < times; ++i) {
    cublasGemmEx(&handle, CUBLAS_OP_N, CUBLAS_OP_N, m, 2048, 512, data, data, of, m, data, of, 512, data,
                 data, of, m, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    for (int kind = 1; kind < kinds; ++kind) launch_all(kernels[kind]);
  }
  repeated = nullptr;
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return create<cublasStatus_t>(handle);
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return create<cublasStatus_t>(handle);
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return create<cudnnStatus_t>(handle);
}

cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t, void*, size_t) {
  return CUBLAS_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t, cudaStream_t) {
  return CUDNN_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->math_mode = mode;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode) {
  *mode = handle->math_mode;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t, cublasOperation_t, int m, int n, int k,
                            const void*, const void* a, cudaDataType type, int, const void*, cudaDataType,
                            int, const void*, void*, cudaDataType, int, cublasComputeType_t compute,
                            cublasGemmAlgo_t) {
  return play<cublasStatus_t>({"cublasGemmEx", type, compute, handle->math_mode, m, n, k, a});
}

// The real library, too, does some of its calls through others that the shim wraps.
cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t trans_a, cublasOperation_t trans_b, int m,
                           int n, int k, const float* alpha, const float* a, int lda, const float* b, int ldb,
                           const float* beta, float* c, int ldc) {
  return cublasGemmEx(handle, trans_a, trans_b, m, n, k, alpha, a, CUDA_R_32F, lda, b, CUDA_R_32F, ldb, beta,
                      c, CUDA_R_32F, ldc, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void*, const void* a,
                              cublasLtMatrixLayout_t layout, const void*, cublasLtMatrixLayout_t, const void*,
                              const void*, cublasLtMatrixLayout_t, void*, cublasLtMatrixLayout_t,
                              const cublasLtMatmulAlgo_t*, void*, size_t, cudaStream_t) {
  return play<cublasStatus_t>({.api = "cublasLtMatmul", .a = a, .operation = operation, .input = layout});
}

// A stand-in algorithm is its id, and then its numerical flags.
cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t* algorithm,
                                                    cublasLtMatmulAlgoConfigAttributes_t attribute,
                                                    void* value, size_t size, size_t*) {
  if (attribute != CUBLASLT_ALGO_CONFIG_ID || size != sizeof(int)) return CUBLAS_STATUS_INVALID_VALUE;
  *static_cast<int*>(value) = static_cast<int>(algorithm->data[0]);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoCapGetAttribute(const cublasLtMatmulAlgo_t* algorithm,
                                                 cublasLtMatmulAlgoCapAttributes_t attribute, void* value,
                                                 size_t size, size_t*) {
  if (attribute != CUBLASLT_ALGO_CAP_NUMERICAL_IMPL_FLAGS || size != 8) return CUBLAS_STATUS_INVALID_VALUE;
  *static_cast<std::uint64_t*>(value) = algorithm->data[1];
  return CUBLAS_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t, const void*, cudnnTensorDescriptor_t input,
                                      const void* x, cudnnFilterDescriptor_t, const void*,
                                      cudnnConvolutionDescriptor_t convolution, cudnnConvolutionFwdAlgo_t,
                                      void*, size_t, const void*, cudnnTensorDescriptor_t, void*) {
  return play<cudnnStatus_t>(
      {.api = "cudnnConvolutionForward", .a = x, .operation = convolution, .input = input});
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t) {
  return play<cudnnStatus_t>({.api = "cudnnBackendExecute", .operation = plan});
}
