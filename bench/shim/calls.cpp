// bench_calls WHAT COUNT THREADS: repeats one call on each thread, over the idle GPU and NVIDIA's real
// descriptors. Prints the nanoseconds that a call took in the slowest thread, and the resident kilobytes.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "bench/shim/idle_gpu.hpp"

namespace {

constexpr int kRounds = 100;
constexpr int kSide = 1024;
constexpr const char* kKernel =
    "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_15CUDAFunctor_addIfEESt5arrayIPcLm3EEEEviT0_T1_";

// The best round, since the first ones fill caches and another process may disturb any.
double nanoseconds_each(long count, auto call) {
  const long each_round = count / kRounds;
  std::vector<std::chrono::duration<double, std::nano>> rounds(kRounds);
  for (auto& round : rounds) {
    const auto start = std::chrono::steady_clock::now();
    for (long i = 0; i < each_round; ++i) call();
    round = std::chrono::steady_clock::now() - start;
  }
  return std::ranges::min(rounds).count() / static_cast<double>(each_round);
}

double measure(const std::string& what, long count, cublasHandle_t handle) {
  void* data = reinterpret_cast<void*>(0x10000);
  if (what == "cublasGemmEx") {
    return nanoseconds_each(count, [&] {
      cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, kSide, kSide, kSide, data, data, CUDA_R_16F, kSide, data,
                   CUDA_R_16F, kSide, data, data, CUDA_R_16F, kSide, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    });
  }
  if (what == "cublasLtMatmul") {
    cublasLtMatmulDesc_t operation = nullptr;
    cublasLtMatrixLayout_t a = nullptr, b = nullptr, c = nullptr;
    const cublasLtMatmulAlgo_t algorithm{};
    cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    for (auto* layout : {&a, &b, &c}) cublasLtMatrixLayoutCreate(layout, CUDA_R_16F, kSide, kSide, kSide);
    return nanoseconds_each(count, [&] {
      cublasLtMatmul(nullptr, operation, data, data, a, data, b, data, data, c, data, c, &algorithm, nullptr,
                     0, nullptr);
    });
  }
  if (what == "cudnnBackendExecute") {
    // An empty plan will do: the shim reads a plan once, and then knows it by its handle.
    cudnnBackendDescriptor_t plan = nullptr;
    cudnnBackendCreateDescriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, &plan);
    return nanoseconds_each(count, [&] { cudnnBackendExecute(nullptr, plan, nullptr); });
  }
  return nanoseconds_each(count, [] { idle_launch(kKernel); });
}

long resident_kilobytes() {
  long pages = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident;
  return resident * getpagesize() / 1024;
}

}  // namespace

int main(int count, char** words) {
  if (count != 4) return 2;
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  std::vector<double> results(std::stoul(words[3]));
  std::vector<std::jthread> threads;
  threads.reserve(results.size());
  for (double& result : results) {
    threads.emplace_back([&] { result = measure(words[1], std::stol(words[2]), handle); });
  }
  threads.clear();
  std::printf("%.1f %ld\n", std::ranges::max(results), resident_kilobytes());
}
