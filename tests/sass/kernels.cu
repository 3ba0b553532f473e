// Kernels whose machine code is known, for the tests of scan.
#include <mma.h>

#include <cstdio>

namespace wmma = nvcuda::wmma;

__device__ __forceinline__ void multiply_tile(const half* in, float* out) {
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
  wmma::fill_fragment(c, 0);
  wmma::load_matrix_sync(a, in, 16);
  wmma::load_matrix_sync(b, in, 16);
  wmma::mma_sync(c, a, b, c);
  wmma::store_matrix_sync(out, c, 16, wmma::mem_row_major);
}

__device__ __noinline__ void inner(const half* in, float* out) {
  multiply_tile(in, out);
}

__device__ __noinline__ void outer(const half* in, float* out, int depth) {
  if (depth > 0) outer(in, out + 1, depth - 1);
  inner(in, out);
}

__device__ __noinline__ void clear(const half*, float* out) {
  *out = 0;
}

__device__ void (*functions[])(const half*, float*) = {inner, clear};

extern "C" {

__global__ void direct(const half* in, float* out) {
  multiply_tile(in, out);
}

__global__ void nested(const half* in, float* out, int depth) {
  outer(in, out, depth);
}

__global__ void by_pointer(const half* in, float* out, int which) {
  functions[which](in, out);
}

__global__ void ampere_only(const half* in, float* out) {
#if __CUDA_ARCH__ >= 800
  multiply_tile(in, out);
#else
  *out = *in;
#endif
}

__global__ void hmma_in_name_only(const half* in, float* out) {
  clear(in, out);
  printf("%f\n", out[1] / out[2]);
}

__global__ void tiled_gemm(const float* a, const float* b, float* c, int size) {
  __shared__ float left[16][16], right[16][16];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int start = 0; start < size; start += 16) {
    left[y][x] = a[row * size + start + x];
    right[y][x] = b[(start + y) * size + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * size + column] = sum;
}

#ifdef __CUDACC_RDC__
__device__ void elsewhere(float* out);

__global__ void unlinked(float* out) {
  elsewhere(out);
}
#endif
}
