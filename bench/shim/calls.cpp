// bench_calls WHAT COUNT THREADS SHAPES: repeats a call on each thread, over the idle GPU and NVIDIA's real
// descriptors. A GEMM takes each of its shapes in turn, in an order that no prefetcher can follow. Prints the
// nanoseconds that a call took in the slowest thread, and the resident kilobytes.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <utility>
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

// Gives 1 to `count` in order, and from then on shuffled.
class Sizes {
 public:
  explicit Sizes(int count) : sizes_(count) { std::iota(sizes_.begin(), sizes_.end(), 1); }

  int next() {
    if (at_ == sizes_.size()) {
      if (!std::exchange(shuffled_, true)) std::ranges::shuffle(sizes_, std::mt19937(sizes_.size()));
      at_ = 0;
    }
    return sizes_[at_++];
  }

 private:
  std::vector<int> sizes_;
  std::size_t at_ = 0;
  bool shuffled_ = false;
};

double measure(const std::string& what, long count, int shapes, cublasHandle_t handle) {
  void* data = reinterpret_cast<void*>(0x10000);
  Sizes widths(shapes);
  if (what == "cublasGemmEx" || what == "step") {
    return nanoseconds_each(count, [&] {
      cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, kSide, widths.next(), kSide, data, data, CUDA_R_16F,
                   kSide, data, CUDA_R_16F, kSide, data, data, CUDA_R_16F, kSide, CUBLAS_COMPUTE_32F,
                   CUBLAS_GEMM_DEFAULT);
      if (idle_gemms_launch) idle_launch(kKernel);
    });
  }
  if (what == "cublasLtMatmul") {
    cublasLtMatmulDesc_t operation = nullptr;
    cublasLtMatrixLayout_t a = nullptr, b = nullptr, c = nullptr;
    const cublasLtMatmulAlgo_t algorithm{};
    cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    for (auto* layout : {&a, &b, &c}) cublasLtMatrixLayoutCreate(layout, CUDA_R_16F, kSide, kSide, kSide);
    return nanoseconds_each(count, [&] {
      const std::uint64_t width = widths.next();
      for (auto* layout : {b, c})
        cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_COLS, &width, sizeof width);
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
  if (count != 5) return 2;
  idle_gemms_launch = words[1] == std::string("step");  // a GEMM, its kernel and one other
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  std::vector<double> results(std::stoul(words[3]));
  std::vector<std::jthread> threads;
  threads.reserve(results.size());
  for (double& result : results) {
    threads.emplace_back(
        [&] { result = measure(words[1], std::stol(words[2]), std::stoi(words[4]), handle); });
  }
  threads.clear();
  std::printf("%.1f %ld\n", std::ranges::max(results), resident_kilobytes());
}
