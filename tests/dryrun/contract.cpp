// The null device through NVIDIA's own headers. test_device.py runs this on it.
#include <cublas_v2.h>
#include <cudnn.h>
#include <cupti.h>
#include <sys/resource.h>

#include <array>
#include <numeric>
#include <string>
#include <vector>

#include "tests/dryrun/kernels.hpp"
#include "tests/support/catch.hpp"

namespace {

using Row = std::array<int, 64>;

template <class Value = int>
Value* on_device(std::size_t bytes) {
  void* memory = nullptr;
  REQUIRE(cudaMalloc(&memory, bytes) == cudaSuccess);
  return static_cast<Value*>(memory);
}

Row counting() {
  Row row;
  std::iota(row.begin(), row.end(), 1);
  return row;
}

int* upload(const Row& row) {
  int* memory = on_device(sizeof row);
  REQUIRE(cudaMemcpy(memory, row.data(), sizeof row, cudaMemcpyHostToDevice) == cudaSuccess);
  return memory;
}

Row download(const int* memory) {
  Row row;
  row.fill(-1);
  REQUIRE(cudaMemcpy(row.data(), memory, sizeof row, cudaMemcpyDeviceToHost) == cudaSuccess);
  return row;
}

int attribute(cudaDeviceAttr which) {
  int value = -1;
  REQUIRE(cudaDeviceGetAttribute(&value, which, 0) == cudaSuccess);
  return value;
}

std::vector<CUpti_ActivityKernel9> records;

void give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *size = 1024;
  *most_records = 0;
  *buffer = new std::uint8_t[*size];
}

void take_buffer(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t valid) {
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(buffer, valid, &record) == CUPTI_SUCCESS;) {
    records.push_back(*reinterpret_cast<CUpti_ActivityKernel9*>(record));
  }
  delete[] buffer;
}

}  // namespace

TEST_CASE("properties lie where the header has them") {
  cudaDeviceProp properties;
  REQUIRE(cudaGetDeviceProperties(&properties, 0) == cudaSuccess);
  CHECK(properties.major == attribute(cudaDevAttrComputeCapabilityMajor));
  CHECK(properties.multiProcessorCount == attribute(cudaDevAttrMultiProcessorCount));
  CHECK(properties.maxThreadsPerMultiProcessor == attribute(cudaDevAttrMaxThreadsPerMultiProcessor));
  CHECK(properties.maxBlocksPerMultiProcessor == attribute(cudaDevAttrMaxBlocksPerMultiprocessor));
  CHECK(properties.l2CacheSize == attribute(cudaDevAttrL2CacheSize));
  CHECK(properties.clusterLaunch == (properties.major >= 9));
  CHECK(properties.sharedMemPerBlockOptin + properties.reservedSharedMemPerBlock ==
        properties.sharedMemPerMultiprocessor);
  CHECK(properties.totalGlobalMem == std::size_t{80} << 30);
  CHECK(properties.maxGridSize[2] == 65535);
  CHECK(cudaSetDevice(1) == cudaErrorInvalidDevice);
  CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
  CHECK(cudaGetLastError() == cudaSuccess);
}

TEST_CASE("small values read back, through copies and fills") {
  int* copy = on_device(sizeof(Row));
  CHECK(download(copy) == Row{});
  CHECK(cudaMemcpyAsync(copy, upload(counting()), sizeof(Row), cudaMemcpyDeviceToDevice) == cudaSuccess);
  CHECK(cudaMemset(copy + 2, 0xff, 2 * sizeof(int)) == cudaSuccess);
  Row expected = counting();
  expected[2] = expected[3] = -1;
  CHECK(download(copy) == expected);

  int entry = 7;
  CHECK(cudaMemcpyToSymbol(table_symbol(), &entry, sizeof entry, 4) == cudaSuccess);
  CHECK(cudaMemcpyFromSymbol(&expected[0], table_symbol(), sizeof entry, 4) == cudaSuccess);
  CHECK(expected[0] == 7);
  CHECK(cudaMemcpyToSymbol(table_symbol(), &entry, sizeof entry, 16) == cudaErrorInvalidValue);
  cudaGetLastError();
}

TEST_CASE("a kernel changes no memory") {
  const int* input = upload(counting());
  int* output = upload(Row{});
  REQUIRE(launch_reverse(input, output) == cudaSuccess);
  CHECK(download(input) == counting());
  CHECK(download(output) == Row{});
}

TEST_CASE("big buffers take no memory") {
  constexpr std::size_t kBytes = std::size_t{1} << 30;
  auto* device = on_device<char>(40 * kBytes);
  void* host = nullptr;
  REQUIRE(cudaMallocHost(&host, kBytes) == cudaSuccess);
  static_cast<char*>(host)[kBytes / 2] = 1;
  CHECK(cudaMemset(device, 1, 40 * kBytes) == cudaSuccess);
  CHECK(cudaMemcpy(device, host, kBytes, cudaMemcpyHostToDevice) == cudaSuccess);
  CHECK(cudaMemcpy(host, device, kBytes, cudaMemcpyDeviceToHost) == cudaSuccess);
  CHECK(static_cast<char*>(host)[kBytes / 2] == 0);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  CHECK(usage.ru_maxrss < 700 << 10);
  CHECK(cudaFree(device) == cudaSuccess);
}

TEST_CASE("what fails on a GPU fails here") {
  void* memory = nullptr;
  CHECK(cudaMalloc(&memory, std::size_t{81} << 30) == cudaErrorMemoryAllocation);
  CHECK(cudaFree(&memory) == cudaErrorInvalidValue);
  CHECK(launch_reverse(nullptr, nullptr, 1025) == cudaErrorInvalidConfiguration);

  cublasHandle_t blas = nullptr;
  REQUIRE(cublasCreate(&blas) == CUBLAS_STATUS_SUCCESS);
  float x = 1;
  CHECK(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, &x, &x, 7, &x, 8, &x, &x, 8) ==
        CUBLAS_STATUS_INVALID_VALUE);
  CHECK(cublasSscal(nullptr, 1, &x, &x, 1) == CUBLAS_STATUS_NOT_INITIALIZED);
  CHECK(cublasSscal(blas, 1, &x, &x, 1) == CUBLAS_STATUS_SUCCESS);
  CHECK(cublasSdot(blas, 1, &x, 1, &x, 1, &x) == CUBLAS_STATUS_SUCCESS);
  CHECK(x == 0);
}

TEST_CASE("a kernel's attributes come from its cubin") {
  cudaFuncAttributes attributes;
  REQUIRE(cudaFuncGetAttributes(&attributes, reverse_kernel()) == cudaSuccess);
  CHECK(attributes.sharedSizeBytes == sizeof(Row));
  CHECK(attributes.numRegs > 0);
  CHECK(attributes.binaryVersion == 10 * attribute(cudaDevAttrComputeCapabilityMajor));
}

TEST_CASE("each launch leaves a record, without times") {
  REQUIRE(cuptiActivityRegisterCallbacks(give_buffer, take_buffer) == CUPTI_SUCCESS);
  REQUIRE(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS);
  for (int i = 0; i < 10; ++i) launch_tile_product(nullptr);
  cuptiActivityFlushAll(0);
  cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  REQUIRE(records.size() == 10);
  CHECK(std::string(records[9].name) == "_Z12tile_productPj");
  CHECK(records[9].correlationId == records[0].correlationId + 9);
  CHECK(+records[9].gridX == 2);
  CHECK(+records[9].end == 0);
}

TEST_CASE("a recurrent network's weights fill their buffer") {
  cudnnHandle_t handle = nullptr;
  cudnnRNNDescriptor_t network = nullptr;
  REQUIRE(cudnnCreate(&handle) == CUDNN_STATUS_SUCCESS);
  REQUIRE(cudnnCreateRNNDescriptor(&network) == CUDNN_STATUS_SUCCESS);
  REQUIRE(cudnnSetRNNDescriptor_v8(network, CUDNN_RNN_ALGO_STANDARD, CUDNN_LSTM, CUDNN_RNN_DOUBLE_BIAS,
                                   CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT, CUDNN_DATA_FLOAT,
                                   CUDNN_DATA_FLOAT, CUDNN_DEFAULT_MATH, 10, 20, 20, 1, nullptr,
                                   0) == CUDNN_STATUS_SUCCESS);
  std::size_t bytes = 0;
  CHECK(cudnnGetRNNWeightSpaceSize(handle, network, &bytes) == CUDNN_STATUS_SUCCESS);
  CHECK(bytes == sizeof(float) * 4 * 20 * (10 + 20 + 2));
}

TEST_CASE("an unsupported call fails") {
  cudaIpcMemHandle_t handle;
  CHECK(cudaIpcGetMemHandle(&handle, on_device(1)) == cudaErrorNotSupported);
  CHECK(cudaGetLastError() == cudaErrorNotSupported);
}
