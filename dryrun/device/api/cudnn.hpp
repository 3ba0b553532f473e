#pragma once

#include <cudnn.h>

#include "dryrun/device/api/entry.hpp"

// cuDNN's own function of that name. Whoever calls the null device's cuDNN functions has loaded the library.
#define REAL_CUDNN(name)                                                                                 \
  ([] {                                                                                                  \
    static auto* const found = reinterpret_cast<decltype(&name)>(real_function("libcudnn.so.9", #name)); \
    return found;                                                                                        \
  }())

namespace tcwatch::dryrun {

inline cudnnStatus_t check_cudnn(const void* handle) {
  return handle != nullptr ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM_NULL_POINTER;
}

}  // namespace tcwatch::dryrun
