#include "tests/dryrun/kernels.hpp"

__constant__ int table[4];

__global__ void tile_product(unsigned* tiles) {
  unsigned* own = tiles + threadIdx.x * 4;
  asm("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3}, {%3}, {%0, %1};"
      : "+r"(own[0]), "+r"(own[1])
      : "r"(own[2]), "r"(own[3]));
}

__global__ void reverse(const int* input, int* output) {
  __shared__ int row[64];
  row[threadIdx.x] = input[threadIdx.x] + table[threadIdx.x % 4];
  __syncthreads();
  output[threadIdx.x] = row[63 - threadIdx.x];
}

cudaError_t launch_tile_product(void* tiles, cudaStream_t stream) {
  tile_product<<<2, 32, 0, stream>>>(static_cast<unsigned*>(tiles));
  return cudaGetLastError();
}

cudaError_t launch_reverse(const int* input, int* output, int threads, cudaStream_t stream) {
  reverse<<<1, threads, 0, stream>>>(input, output);
  return cudaGetLastError();
}

const void* reverse_kernel() {
  return reinterpret_cast<const void*>(reverse);
}

const void* table_symbol() {
  return table;
}
