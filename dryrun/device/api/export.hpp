// For files that must not see NVIDIA's declarations, as they define functions without naming their
// parameters.
#pragma once
#include <string_view>

#define TCWATCH_EXPORT extern "C" __attribute__((visibility("default")))

namespace tcwatch::dryrun {

// Each prints a warning that names the call, and returns its library's code for "not supported".
int refuse_runtime(const char* call);
int refuse_driver(const char* call);
int refuse_cublas(const char* call);
int refuse_cudnn(const char* call);
int refuse_nccl(const char* call);

// For calls that only compute. They fail as the real ones do on a null handle.
int skip_cublas(const void* handle, const char* function);
int skip_cudnn(const void* handle, const char* function);
inline bool computes(std::string_view function) {
  return function.find("Set") == std::string_view::npos && function.find("Build") == std::string_view::npos;
}

}  // namespace tcwatch::dryrun
