// The least that a preloaded wrapper can do: pass the call on.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>
#include <dlfcn.h>

namespace {

template <class Status, class... Args>
Status pass_on(const char* name, Args... arguments) {
  static const auto real = reinterpret_cast<Status (*)(Args...)>(dlsym(RTLD_NEXT, name));
  return real(arguments...);
}

}  // namespace

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t trans_a, cublasOperation_t trans_b,
                            int m, int n, int k, const void* alpha, const void* a, cudaDataType type_a,
                            int lda, const void* b, cudaDataType type_b, int ldb, const void* beta, void* c,
                            cudaDataType type_c, int ldc, cublasComputeType_t compute,
                            cublasGemmAlgo_t algorithm) {
  return pass_on<cublasStatus_t>(__func__, handle, trans_a, trans_b, m, n, k, alpha, a, type_a, lda, b,
                                 type_b, ldb, beta, c, type_c, ldc, compute, algorithm);
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t layout_a, const void* b,
                              cublasLtMatrixLayout_t layout_b, const void* beta, const void* c,
                              cublasLtMatrixLayout_t layout_c, void* d, cublasLtMatrixLayout_t layout_d,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace, size_t workspace_bytes,
                              cudaStream_t stream) {
  return pass_on<cublasStatus_t>(__func__, handle, operation, alpha, a, layout_a, b, layout_b, beta, c,
                                 layout_c, d, layout_d, algorithm, workspace, workspace_bytes, stream);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t variant_pack) {
  return pass_on<cudnnStatus_t>(__func__, handle, plan, variant_pack);
}
