// Calls NVIDIA's own libraries with their own descriptors. With no handle each call fails, and prints how.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>

#include <cstdio>

namespace {

char* const kData = reinterpret_cast<char*>(0x10000);
const float kOne = 1;

int gemm() {
  return cublasGemmEx(nullptr, CUBLAS_OP_T, CUBLAS_OP_N, 50257, 4096, 768, &kOne, kData + 2, CUDA_R_16BF, 768,
                      kData, CUDA_R_16BF, 776, &kOne, kData + 8, CUDA_R_32F, 50257, CUBLAS_COMPUTE_32F,
                      CUBLAS_GEMM_DEFAULT);
}

// With descriptors on the stack, which no hook of a Create function would see.
int matmul() {
  cublasLtMatmulDescOpaque_t operation{};
  cublasLtMatrixLayoutOpaque_t a{}, b{}, c{};
  cublasLtMatmulDescInit(&operation, CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F);
  const cublasOperation_t transpose = CUBLAS_OP_T;
  const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_GELU_BIAS;
  cublasLtMatmulDescSetAttribute(&operation, CUBLASLT_MATMUL_DESC_TRANSA, &transpose, sizeof transpose);
  cublasLtMatmulDescSetAttribute(&operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
  cublasLtMatrixLayoutInit(&a, CUDA_R_32F, 96, 128, 100);
  cublasLtMatrixLayoutInit(&b, CUDA_R_32F, 96, 256, 96);
  cublasLtMatrixLayoutInit(&c, CUDA_R_32F, 128, 256, 128);
  return cublasLtMatmul(nullptr, &operation, &kOne, kData, &a, kData, &b, &kOne, kData, &c, kData, &c,
                        nullptr, nullptr, 4096, nullptr);
}

void convolutions() {
  cudnnTensorDescriptor_t x{}, y{};
  cudnnFilterDescriptor_t w{};
  cudnnConvolutionDescriptor_t convolution{};
  cudnnCreateTensorDescriptor(&x);
  cudnnCreateTensorDescriptor(&y);
  cudnnCreateFilterDescriptor(&w);
  cudnnCreateConvolutionDescriptor(&convolution);
  cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 8, 64, 56, 28);
  cudnnSetTensor4dDescriptor(y, CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 8, 96, 28, 28);
  cudnnSetFilter4dDescriptor(w, CUDNN_DATA_HALF, CUDNN_TENSOR_NHWC, 96, 16, 3, 5);
  cudnnSetConvolution2dDescriptor(convolution, 1, 2, 2, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
  cudnnSetConvolutionGroupCount(convolution, 4);
  cudnnSetConvolutionMathType(convolution, CUDNN_FMA_MATH);
  char *at_x = kData + 2, *at_w = kData + 4, *at_y = kData + 8;
  std::printf("%d\n",
              cudnnConvolutionForward(nullptr, &kOne, x, at_x, w, at_w, convolution,
                                      CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD, nullptr, 64, &kOne, y, at_y));
  std::printf("%d\n",
              cudnnConvolutionBackwardData(nullptr, &kOne, w, at_w, y, at_y, convolution,
                                           CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, nullptr, 64, &kOne, x, at_x));
  std::printf("%d\n", cudnnConvolutionBackwardFilter(nullptr, &kOne, x, at_x, y, at_y, convolution,
                                                     CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3, nullptr, 64, &kOne,
                                                     w, at_w));
  int found = 0;
  cudnnConvolutionFwdAlgoPerf_t best{};
  std::printf("%d\n", cudnnFindConvolutionForwardAlgorithmEx(nullptr, x, at_x, w, at_w, convolution, y, at_y,
                                                             1, &found, &best, nullptr, 64));
}

void recurrent() {
  cudnnRNNDescriptor_t rnn{};
  cudnnRNNDataDescriptor_t x{};
  cudnnCreateRNNDescriptor(&rnn);
  cudnnCreateRNNDataDescriptor(&x);
  cudnnSetRNNDescriptor_v8(rnn, CUDNN_RNN_ALGO_STANDARD, CUDNN_LSTM, CUDNN_RNN_DOUBLE_BIAS,
                           CUDNN_BIDIRECTIONAL, CUDNN_LINEAR_INPUT, CUDNN_DATA_HALF, CUDNN_DATA_FLOAT,
                           CUDNN_TENSOR_OP_MATH, 80, 256, 256, 3, nullptr, 0);
  const int lengths[] = {20, 20, 17, 9};
  cudnnSetRNNDataDescriptor(x, CUDNN_DATA_HALF, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, 20, 4, 80, lengths,
                            nullptr);
  std::printf("%d\n", cudnnRNNForward(nullptr, rnn, CUDNN_FWD_MODE_TRAINING, nullptr, x, kData, x, kData,
                                      nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, 0, nullptr, 0,
                                      nullptr, 0, nullptr));
}

}  // namespace

int main() {
  std::printf("%d\n", gemm());
  std::printf("%d\n", matmul());
  convolutions();
  recurrent();
  std::printf("%d\n", cudnnBackendExecute(nullptr, nullptr, nullptr));
}
