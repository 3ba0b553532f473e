// Three matrix multiplies through cuBLAS: one that misses Tensor Cores, one that reaches them by a slow
// kernel, and one that is fine. scripts/demo builds it and runs it under tcwatch.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>

namespace {

constexpr int kTokens = 4096;
constexpr int kWidth = 768;
constexpr int kVocabulary = 50257;

void require(bool succeeded, const char* what) {
  if (succeeded) return;
  std::fprintf(stderr, "%s failed\n", what);
  std::exit(EXIT_FAILURE);
}

void* zeros(int rows, int columns, std::size_t element_bytes) {
  const std::size_t bytes = element_bytes * rows * columns;
  void* memory = nullptr;
  require(cudaMalloc(&memory, bytes) == cudaSuccess && cudaMemset(memory, 0, bytes) == cudaSuccess,
          "cudaMalloc");
  return memory;
}

// A linear layer, kWidth wide on the way in.
struct Layer {
  Layer(int outputs, cudaDataType element)
      : out_features(outputs),
        type(element),
        weight(zeros(outputs, kWidth, element == CUDA_R_32F ? 4 : 2)),
        input(zeros(kTokens, kWidth, element == CUDA_R_32F ? 4 : 2)),
        output(zeros(kTokens, outputs, element == CUDA_R_32F ? 4 : 2)) {}

  void forward(cublasHandle_t cublas) const {
    const float one = 1;
    const float zero = 0;
    const auto status = cublasGemmEx(cublas, CUBLAS_OP_T, CUBLAS_OP_N, out_features, kTokens, kWidth, &one,
                                     weight, type, kWidth, input, type, kWidth, &zero, output, type,
                                     out_features, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    require(status == CUBLAS_STATUS_SUCCESS, "cublasGemmEx");
  }

  int out_features;
  cudaDataType type;
  void *weight, *input, *output;
};

}  // namespace

int main() {
  cublasHandle_t cublas = nullptr;
  require(cublasCreate(&cublas) == CUBLAS_STATUS_SUCCESS, "cublasCreate");
  const Layer fp32(8 * kWidth, CUDA_R_32F);
  const Layer fp16(32 * kWidth, CUDA_R_16F);
  const Layer head(kVocabulary, CUDA_R_16F);
  for (int step = 0; step < 10; ++step) {
    fp32.forward(cublas);
    fp16.forward(cublas);
    head.forward(cublas);
  }
  require(cudaDeviceSynchronize() == cudaSuccess, "cudaDeviceSynchronize");
  cublasDestroy(cublas);
}
