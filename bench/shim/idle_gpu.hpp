// A GPU that costs as little as it can, so that whatever a preloaded library adds stands out.
#pragma once

// Does what CUPTI does for one launch: two callbacks, and an activity record.
extern "C" void idle_launch(const char* kernel);

// Whether cublasGemmEx launches a kernel, as the real one does.
extern bool idle_gemms_launch;
