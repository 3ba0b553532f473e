// All of libcuda.so and libnvidia-ml.so.1. A look-up in a library goes on into those that it needs, and this
// reference makes it need the null device.
#include "dryrun/device/api/export.hpp"

extern "C" const char* tcwatchNullDeviceGpu();

TCWATCH_EXPORT const char* tcwatchNullDeviceSignpost() {
  return tcwatchNullDeviceGpu();
}
