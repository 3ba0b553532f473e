#pragma once

#include <cuda_runtime_api.h>

// Each launches one kernel, and returns the launch's status.
cudaError_t launch_tile_product(void* tiles, cudaStream_t stream = nullptr);
cudaError_t launch_reverse(const int* input, int* output, int threads = 64, cudaStream_t stream = nullptr);

const void* reverse_kernel();
const void* table_symbol();
