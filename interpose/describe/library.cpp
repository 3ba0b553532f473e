#include "interpose/describe/library.hpp"

#include "base/format.hpp"

namespace tcwatch::interpose {
namespace {

std::string version_from(const auto& get_property) {
  int major = 0, minor = 0, patch = 0;
  const bool known = get_property(MAJOR_VERSION, &major) && get_property(MINOR_VERSION, &minor) &&
                     get_property(PATCH_LEVEL, &patch);
  return known ? formatted("{}.{}.{}", major, minor, patch) : "";
}

}  // namespace

std::string Library::version(capture::Interface interface) const {
  if (interface == capture::Interface::cublas) return version_from(cublasGetProperty);
  if (interface == capture::Interface::cublas_lt) return version_from(cublasLtGetProperty);
  return version_from(cudnnGetProperty);
}

// clang-format off
DataType data_type(cudaDataType type) {
  using enum DataType;
  switch (type) {
    case CUDA_R_64F: return fp64;
    case CUDA_R_32F: return fp32;
    case CUDA_R_16F: return fp16;
    case CUDA_R_16BF: return bf16;
    case CUDA_R_8F_E4M3: return fp8_e4m3;
    case CUDA_R_8F_E5M2: return fp8_e5m2;
    case CUDA_R_6F_E2M3: return fp6_e2m3;
    case CUDA_R_6F_E3M2: return fp6_e3m2;
    case CUDA_R_4F_E2M1: return fp4_e2m1;
    case CUDA_R_32I: return int32;
    case CUDA_R_8I: return int8;
    case CUDA_R_8U: return uint8;
    case CUDA_R_4I: case CUDA_R_4U: return int4;
    case CUDA_C_8I: return complex_int8;
    case CUDA_C_16F: case CUDA_C_16BF: return complex32;
    case CUDA_C_32F: return complex64;
    case CUDA_C_64F: return complex128;
    default: return unknown;
  }
}

DataType data_type(cudnnDataType_t type) {
  using enum DataType;
  switch (type) {
    case CUDNN_DATA_DOUBLE: return fp64;
    case CUDNN_DATA_FLOAT: return fp32;
    case CUDNN_DATA_HALF: return fp16;
    case CUDNN_DATA_BFLOAT16: return bf16;
    case CUDNN_DATA_FP8_E4M3: return fp8_e4m3;
    case CUDNN_DATA_FP8_E5M2: return fp8_e5m2;
    case CUDNN_DATA_FP4_E2M1: return fp4_e2m1;
    case CUDNN_DATA_INT32: return int32;
    case CUDNN_DATA_INT8: case CUDNN_DATA_INT8x4: case CUDNN_DATA_INT8x32: return int8;
    case CUDNN_DATA_UINT8: case CUDNN_DATA_UINT8x4: return uint8;
    case CUDNN_DATA_INT4: case CUDNN_DATA_UINT4: return int4;
    case CUDNN_DATA_COMPLEX_FP32: return complex64;
    case CUDNN_DATA_COMPLEX_FP64: return complex128;
    default: return unknown;
  }
}
// clang-format on

}  // namespace tcwatch::interpose
