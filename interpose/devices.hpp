// Asks CUDA which device a call is for, and what that device is. Never from inside a CUPTI callback.
#pragma once

#include "capture/live/recorder.hpp"

namespace tcwatch::interpose {

// 0 if CUDA does not say.
int current_device();

void describe_devices(live::Recorder& recorder);

}  // namespace tcwatch::interpose
