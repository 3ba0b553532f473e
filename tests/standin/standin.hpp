// A scripted GPU: two H100s behind the driver's, CUPTI's and the math libraries' interfaces. Preload it after
// the shim, or link it before NVIDIA's libraries, which still make the descriptors. It runs nothing. It keeps
// to CUPTI's contract with all its traps, and aborts a client that does not.
//
// STANDIN_FOLDER/kernels.cubin holds `alpha` (Tensor Cores), `beta` (a GEMM on CUDA cores) and `delta`
// (elementwise). In rebuilt.cubin `alpha` and `beta` use CUDA cores, and `omega` Tensor Cores.
//
// It acts out what other clients have met. Its device buffers are never reused, and records have no times
// once the pool is full. A plain flush withholds each buffer with an unfinished record. Buffers go to whoever
// registered last, and in the units of the last timestamp callback. No activity call is allowed during a
// capture.
//
// As the runtime and cuBLAS do, it asks the driver for a kernel before its first launch, and inside a library
// call for that kernel's function before every launch.
//
// STANDIN_CUPTI_VERSION is 130001 unless set. At 130000 disabling kernel records deadlocks, and at 22 and 23
// no callback comes until some kind of record is enabled.
//
// STANDIN_FAULT is one of no_driver, old_driver, no_subscribe, no_activity, no_disable, hang_in_disable,
// hang_in_flush, no_cupti_device and late_end (a kernel that ran as records went off ends when they come on).
#pragma once

#include <cstdint>

extern "C" {

enum StandinQuirk : unsigned {
  kStandinExtended = 1,     // goes through cuLaunchKernelEx
  kStandinDropped = 2,      // CUPTI drops its record
  kStandinZeroTime = 4,     // its record has no times
  kStandinFails = 8,        // the launch returns an error
  kStandinUnnamed = 16,     // only its record has its name
  kStandinOverlaps = 32,    // starts with the kernel before it, instead of 1 us after that ends
  kStandinUnfinished = 64,  // runs until somebody waits for the GPU
  kStandinLargeGrid = 128   // has 64 times the blocks
};

// A call of cublasGemmEx (or cublasSgemm, which calls that), cublasLtMatmul, cudnnConvolutionForward or
// cudnnBackendExecute.
struct StandinCall {
  const char* api;
  // For cuBLAS.
  int type, compute_type, math_mode, m, n, k;
  const void* a;
  // For cuBLASLt: its operation and A's layout. For cuDNN: the convolution and x, or the plan.
  void *operation, *input;
};

// `script` runs inside every such call, on its thread, launches what it likes, and returns the status.
void standin_script(int (*script)(const StandinCall*));

// On the current device. Returns the module's id. A null path loads a module without a readable cubin.
unsigned standin_load(const char* cubin_path);
void standin_unload(unsigned module);

// Between cuStreamBeginCapture_v2 and cuStreamEndCapture, this adds a node to the graph instead.
void standin_launch(const char* kernel, std::uint64_t duration_ns, unsigned quirks);

void standin_launch_many(const char* kernel, std::uint64_t duration_ns, unsigned quirks, std::uint64_t times);
// So many calls of cublasGemmEx, as a program makes them. Each launches the first kernel in place of the
// script, and the others follow it.
struct StandinKernels {
  const char* name;
  std::uint64_t duration_ns, count;
  unsigned quirks;
};
void standin_repeat(std::uint64_t times, int m, int type, const StandinKernels* kernels, int kinds);
// With a function from cuModuleGetFunction.
void standin_launch_function(struct CUfunc_st* function);
// For cuModuleGetFunction, and graphs that are built node by node.
void standin_define(const char* kernel, std::uint64_t duration_ns);
// A conditional node, whose body runs so many times at each launch.
void standin_add_loop(struct CUgraph_st* graph, struct CUgraph_st* body, unsigned iterations);

// From now on, kernels take so many percent of their stated time, and start so long after the one before.
void standin_set_pace(unsigned percent, std::uint64_t gap_ns);

struct StandinTotals {
  std::uint64_t kernels, records;
  std::uint64_t windows;  // how often kernel records were switched on
  std::uint64_t waits;    // for the GPU
  std::uint64_t pool_limit;
  std::uint64_t launch_callbacks,
      function_callbacks;  // entries of a kernel's launch, and of cuKernelGetFunction
};
void standin_totals(StandinTotals* totals);

void standin_set_device(int device);
void standin_fatal_error();
}
