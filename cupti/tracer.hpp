// Starts, flushes and stops the shim's use of CUPTI. Each is safe from any thread, in any state.
#pragma once

namespace tcwatch::cupti {

// Only the first call does anything. A failure becomes a warning.
void start();

// Waits for CUPTI, and not for the GPU. Forced, it also takes the records of kernels that have not finished.
enum class Flush { finished, forced };
void flush(Flush how);

// CUPTI has one subscriber and one taker of activity records. A profiler is about to ask for this much.
enum class Claim { records, everything };
void step_aside(Claim claim);

}  // namespace tcwatch::cupti
