// A plain CUDA program: an FP32 GEMM, a kernel of its own, and that kernel again from a graph, three times.
#include <cublas_v2.h>

#include <cstdio>
#include <cstdlib>

#include "tests/dryrun/kernels.hpp"

namespace {

void check(int status, const char* step) {
  if (status == 0) return;
  std::fprintf(stderr, "%s failed with %d (%s)\n", step, status,
               cudaGetErrorName(static_cast<cudaError_t>(status)));
  std::exit(1);
}

}  // namespace

int main() {
  constexpr int kSide = 4096;
  constexpr float kOne = 1;
  void* memory = nullptr;
  check(cudaMalloc(&memory, sizeof(float) * kSide * kSide), "cudaMalloc");
  auto* matrix = static_cast<float*>(memory);
  cublasHandle_t blas = nullptr;
  check(cublasCreate(&blas), "cublasCreate");
  check(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, kSide, kSide, kSide, &kOne, matrix, kSide, matrix, kSide,
                    &kOne, matrix, kSide),
        "cublasSgemm");
  check(launch_tile_product(memory), "the launch");

  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamCreate(&stream), "cudaStreamCreate");
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "cudaStreamBeginCapture");
  check(launch_tile_product(memory, stream), "the captured launch");
  check(cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture");
  check(cudaGraphInstantiate(&executable, graph, 0), "cudaGraphInstantiate");
  for (int i = 0; i < 3; ++i) check(cudaGraphLaunch(executable, stream), "cudaGraphLaunch");
  check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
}
