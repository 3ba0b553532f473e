// The stand-in GPU's kernels. Their names say nothing, so that only their machine code can decide a verdict.

namespace {

__device__ void with_tensor_cores(const unsigned* in, float* out) {
  float d[4] = {};
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(in[threadIdx.x]), "r"(in[threadIdx.x + 32]), "r"(in[threadIdx.x + 64]));
  for (int i = 0; i < 4; ++i) out[4 * threadIdx.x + i] = d[i];
}

__device__ void with_cuda_cores(const float* a, const float* b, float* c, int n) {
  __shared__ float tile_a[16][16], tile_b[16][16];
  const int x = threadIdx.x, y = threadIdx.y;
  float sum = 0;
  for (int k = 0; k < n; k += 16) {
    tile_a[y][x] = a[y * n + k + x];
    tile_b[y][x] = b[(k + y) * n + x];
    __syncthreads();
    for (int i = 0; i < 16; ++i) sum += tile_a[y][i] * tile_b[i][x];
    __syncthreads();
  }
  c[y * n + x] = sum;
}

}  // namespace

#ifdef MODULE_kernels

extern "C" __global__ void alpha(const unsigned* in, float* out) {
  with_tensor_cores(in, out);
}

extern "C" __global__ void beta(const float* a, const float* b, float* c, int n) {
  with_cuda_cores(a, b, c, n);
}

extern "C" __global__ void delta(float* values) {
  values[threadIdx.x] += 1;
}

#else

// The same names from another build: one with other instructions, and one alike.
extern "C" __global__ void alpha(const float* a, const float* b, float* c, int n) {
  with_cuda_cores(a, b, c, n);
}

extern "C" __global__ void beta(const float* a, const float* b, float* c, int n) {
  with_cuda_cores(b, a, c, n);
}

extern "C" __global__ void omega(const unsigned* in, float* out) {
  with_tensor_cores(in, out);
}

#endif
