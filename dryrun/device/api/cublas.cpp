// cuBLAS and cuBLASLt: handles, and the calls that return data to the host. Those that only compute are
// generated from NVIDIA's headers, and calls on descriptors stay with the real library.
#include <cublasLt.h>

#include <algorithm>

#include "dryrun/device/api/entry.hpp"
#include "dryrun/device/model/memory.hpp"
#include "dryrun/device/model/work.hpp"

// PyTorch passes one of these as a cuBLASLt handle too.
struct cublasContext {
  cudaStream_t stream = nullptr;
  cublasMath_t math_mode = CUBLAS_DEFAULT_MATH;
  cublasEmulationStrategy_t emulation_strategy = CUBLAS_EMULATION_STRATEGY_DEFAULT;
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
  cublasAtomicsMode_t atomics_mode = CUBLAS_ATOMICS_NOT_ALLOWED;
  int sm_count_target = 0;
};

namespace tcwatch::dryrun {
namespace {

cublasStatus_t check(const void* handle) {
  return handle != nullptr ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t write_zero(const void* handle, void* result, std::size_t size) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const bool written = copy_memory(result, std::string(size, '\0').data(), size) == cudaSuccess;
  return written ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

std::size_t size_of(cudaDataType type) {
  // clang-format off
  switch (type) {
    case CUDA_R_16F: case CUDA_R_16BF: return 2;
    case CUDA_R_64F: case CUDA_C_32F:  return 8;
    case CUDA_C_64F:                   return 16;
    default:                           return 4;
  }
  // clang-format on
}

struct Gemm {
  cublasOperation_t transa, transb;
  int m, n, k, lda, ldb, ldc;
};

// The checks that cuBLAS's manual lists.
cublasStatus_t multiply(cublasHandle_t handle, const Gemm& gemm) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const int rows_a = gemm.transa == CUBLAS_OP_N ? gemm.m : gemm.k;
  const int rows_b = gemm.transb == CUBLAS_OP_N ? gemm.k : gemm.n;
  if (std::min({gemm.m, gemm.n, gemm.k}) < 0 || gemm.lda < std::max(1, rows_a) ||
      gemm.ldb < std::max(1, rows_b) || gemm.ldc < std::max(1, gemm.m)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  return static_cast<cublasStatus_t>(skip_cublas(handle, "cublasGemm"));
}

cublasStatus_t copy_columns(int rows, int columns, int element_size, const void* from, int from_stride,
                            void* to, int to_stride) {
  if (std::min({rows, columns, element_size - 1, from_stride - 1, to_stride - 1}) < 0)
    return CUBLAS_STATUS_INVALID_VALUE;
  const auto size = static_cast<std::size_t>(element_size);
  const cudaError_t status =
      rows == from_stride && rows == to_stride
          ? copy_memory(to, from, size * rows * columns)
          : copy_rows(static_cast<char*>(to), size * to_stride, static_cast<const char*>(from),
                      size * from_stride, size * rows, columns);
  return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

}  // namespace

int skip_cublas(const void* handle, const char* function) {
  if (handle != nullptr && computes(function))
    launch_library_kernel(function, static_cast<const cublasContext*>(handle)->stream);
  return check(handle);
}

TCWATCH_EXPORT cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  if (handle == nullptr || start_device() != cudaSuccess) return CUBLAS_STATUS_NOT_INITIALIZED;
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

TCWATCH_EXPORT cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  const cublasStatus_t status = check(handle);
  delete handle;
  return status;
}

TCWATCH_EXPORT cublasStatus_t cublasGetVersion_v2(cublasHandle_t /*handle*/, int* version) {
  auto* real = reinterpret_cast<decltype(&cublasGetVersion_v2)>(real_toolkit_function("libcublas", __func__));
  return real != nullptr ? real(nullptr, version) : CUBLAS_STATUS_NOT_INITIALIZED;
}

#define SETTING(getter, setter, field)                                                          \
  TCWATCH_EXPORT cublasStatus_t getter(cublasHandle_t handle, decltype(handle->field)* value) { \
    if (handle != nullptr) store(value, handle->field);                                         \
    return check(handle);                                                                       \
  }                                                                                             \
  TCWATCH_EXPORT cublasStatus_t setter(cublasHandle_t handle, decltype(handle->field) value) {  \
    if (handle != nullptr) handle->field = value;                                               \
    return check(handle);                                                                       \
  }
SETTING(cublasGetStream_v2, cublasSetStream_v2, stream)
SETTING(cublasGetMathMode, cublasSetMathMode, math_mode)
SETTING(cublasGetEmulationStrategy, cublasSetEmulationStrategy, emulation_strategy)
SETTING(cublasGetPointerMode_v2, cublasSetPointerMode_v2, pointer_mode)
SETTING(cublasGetAtomicsMode, cublasSetAtomicsMode, atomics_mode)
SETTING(cublasGetSmCountTarget, cublasSetSmCountTarget, sm_count_target)

#define GEMM(name, Type)                                                                              \
  TCWATCH_EXPORT cublasStatus_t name(                                                                 \
      cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k, \
      const Type*, const Type*, int lda, const Type*, int ldb, const Type*, Type*, int ldc) {         \
    return multiply(handle, {transa, transb, m, n, k, lda, ldb, ldc});                                \
  }
GEMM(cublasHgemm, __half)
GEMM(cublasSgemm_v2, float)
GEMM(cublasDgemm_v2, double)

TCWATCH_EXPORT cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t transa,
                                                        cublasOperation_t transb, int m, int n, int k,
                                                        const float*, const float*, int lda, long long,
                                                        const float*, int ldb, long long, const float*,
                                                        float*, int ldc, long long, int) {
  return multiply(handle, {transa, transb, m, n, k, lda, ldb, ldc});
}

TCWATCH_EXPORT cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                                           cublasOperation_t transb, int m, int n, int k, const void*,
                                           const void*, cudaDataType, int lda, const void*, cudaDataType,
                                           int ldb, const void*, void*, cudaDataType, int ldc,
                                           cublasComputeType_t, cublasGemmAlgo_t) {
  return multiply(handle, {transa, transb, m, n, k, lda, ldb, ldc});
}

TCWATCH_EXPORT cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k,
    const void*, const void*, cudaDataType, int lda, long long, const void*, cudaDataType, int ldb, long long,
    const void*, void*, cudaDataType, int ldc, long long, int, cublasComputeType_t, cublasGemmAlgo_t) {
  return multiply(handle, {transa, transb, m, n, k, lda, ldb, ldc});
}

// Results that may be on the host, where the program would otherwise read what it never set.
#define DOT(name, Type)                                                                              \
  TCWATCH_EXPORT cublasStatus_t name(cublasHandle_t handle, int, const Type*, int, const Type*, int, \
                                     Type* result) {                                                 \
    return write_zero(handle, result, sizeof *result);                                               \
  }
DOT(cublasSdot_v2, float)
DOT(cublasDdot_v2, double)
DOT(cublasCdotu_v2, cuComplex)
DOT(cublasCdotc_v2, cuComplex)
DOT(cublasZdotu_v2, cuDoubleComplex)
DOT(cublasZdotc_v2, cuDoubleComplex)

TCWATCH_EXPORT cublasStatus_t cublasDotEx(cublasHandle_t handle, int, const void*, cudaDataType, int,
                                          const void*, cudaDataType, int, void* result,
                                          cudaDataType result_type, cudaDataType) {
  return write_zero(handle, result, size_of(result_type));
}

#define NORM(name, Type, Result)                                                                     \
  TCWATCH_EXPORT cublasStatus_t name(cublasHandle_t handle, int, const Type*, int, Result* result) { \
    return write_zero(handle, result, sizeof *result);                                               \
  }
NORM(cublasSnrm2_v2, float, float)
NORM(cublasDnrm2_v2, double, double)
NORM(cublasSasum_v2, float, float)
NORM(cublasDasum_v2, double, double)

#define SOLVE(name, Type)                                                                                    \
  TCWATCH_EXPORT cublasStatus_t name(cublasHandle_t handle, cublasOperation_t, int, int, const Type* const*, \
                                     int, const int*, Type* const*, int, int* info, int) {                   \
    return write_zero(handle, info, sizeof *info);                                                           \
  }
SOLVE(cublasSgetrsBatched, float)
SOLVE(cublasDgetrsBatched, double)

TCWATCH_EXPORT cublasStatus_t cublasSetMatrix(int rows, int columns, int element_size, const void* from,
                                              int from_stride, void* to, int to_stride) {
  return copy_columns(rows, columns, element_size, from, from_stride, to, to_stride);
}

TCWATCH_EXPORT cublasStatus_t cublasSetVector(int count, int element_size, const void* from, int from_stride,
                                              void* to, int to_stride) {
  return copy_columns(1, count, element_size, from, from_stride, to, to_stride);
}

TCWATCH_EXPORT cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t, const void*,
                                             const void*, cublasLtMatrixLayout_t, const void*,
                                             cublasLtMatrixLayout_t, const void*, const void*,
                                             cublasLtMatrixLayout_t, void*, cublasLtMatrixLayout_t,
                                             const cublasLtMatmulAlgo_t*, void*, std::size_t,
                                             cudaStream_t stream) {
  if (handle != nullptr) launch_library_kernel(__func__, stream);
  return check(handle);
}

// cuBLAS cannot choose a kernel without a GPU, so the heuristic returns one placeholder algorithm.
TCWATCH_EXPORT cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t,
                                                             cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                                             cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                                             cublasLtMatmulPreference_t, int requested,
                                                             cublasLtMatmulHeuristicResult_t* results,
                                                             int* returned) {
  if (requested < 1 || results == nullptr || returned == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  *results = {};
  *returned = 1;
  return check(handle);
}

TCWATCH_EXPORT cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t handle, cublasLtMatmulDesc_t,
                                                      cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                                      cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                                      const cublasLtMatmulAlgo_t*,
                                                      cublasLtMatmulHeuristicResult_t* result) {
  store(result, cublasLtMatmulHeuristicResult_t{});
  return check(handle);
}

TCWATCH_EXPORT cublasStatus_t cublasLtMatmulAlgoCapGetAttribute(const cublasLtMatmulAlgo_t*,
                                                                cublasLtMatmulAlgoCapAttributes_t, void*,
                                                                std::size_t, std::size_t*) {
  return CUBLAS_STATUS_NOT_SUPPORTED;
}

}  // namespace tcwatch::dryrun
