// A GPU that costs as little as it can, so that whatever a preloaded library adds stands out.
#pragma once

// Does what CUPTI does for one launch: two callbacks, and an activity record.
extern "C" void idle_launch(const char* kernel);
