// How `tcwatch run` describes the machine to the null device.
#pragma once

namespace tcwatch::dryrun {

inline constexpr const char* kGpuVariable = "TCWATCH_DRY_RUN";
inline constexpr const char* kDevicesVariable = "TCWATCH_DRY_RUN_DEVICES";
inline constexpr int kMaxDevices = 16;

}  // namespace tcwatch::dryrun
