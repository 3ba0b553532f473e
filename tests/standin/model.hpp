// What the stand-in's parts share.
#pragma once

#include <cupti.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "tests/standin/standin.hpp"

namespace standin {

struct Kernel {
  std::string name;
  std::uint64_t duration_ns = 0;
  unsigned quirks = 0;

  unsigned grid_x() const { return (quirks & kStandinLargeGrid) != 0 ? 264 * 64 : 264; }
};

[[noreturn]] void violation(const char* rule);
bool has_fault(std::string_view fault);

inline thread_local bool in_library_call = false;
inline std::atomic<std::uint64_t> launch_callbacks = 0, function_callbacks = 0;

// To start every CUDA function: CUPTI's callbacks may call none.
void enter_cuda();
int current_device();
CUcontext context_of(int device);
int device_of(CUcontext context);

// Runs `body` between the function's entry and exit callbacks, and gives it the correlation id.
CUresult traced(CUpti_CallbackId id, const void* parameters, const char* symbol,
                const std::function<CUresult(std::uint32_t)>& body);
void resource_event(CUpti_CallbackId id, void* descriptor);
// Runs a kernel, as far as CUPTI can tell.
void run(const Kernel& kernel, std::uint32_t correlation, std::uint32_t graph = 0, std::uint64_t node = 0);

// For kernels that leave no record. False, having done nothing, if records are on.
bool run_unrecorded(std::uint64_t kernels);
void wait_for_gpu();

// For the two halves of CUPTI.
void enter_cupti();
bool cupti_is_closed();
std::uint32_t cupti_version();
bool any_kind_enabled();

const Kernel& kernel_of(CUfunction function);
bool any_stream_captures();
// False if this thread is not capturing.
bool capture(const Kernel& kernel);
std::uint64_t id_of(CUgraphNode node);

}  // namespace standin
