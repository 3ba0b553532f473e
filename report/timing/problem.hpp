// One call and the route that it takes. To price a fix, copy the problem and change what the fix changes.
#pragma once

#include "report/model/op.hpp"

namespace tcwatch::timing {

enum class Units : std::uint8_t {
  // Where no kernel was seen. The libraries stay on CUDA cores for misaligned GEMMs with a short k, and for
  // convolutions with few channels in a group.
  tensor_cores_allowed,
  tensor_cores,  // TF32 for FP32. A type that the GPU's Tensor Cores do not take is timed on CUDA cores
  cuda_cores,
  emulated,  // FP32 from BF16 products, or FP64 from INT8 products
};

// `usual` is any other: FlashAttention 3, Triton's, or one that was not seen.
enum class AttentionKernel : std::uint8_t { usual, cudnn, flash2, memory_efficient };

struct Problem {
  // A GEMM's batch shares an operand whose batch stride is 0 while the output's is not.
  Shape shape;
  DataType input{};
  DataType output{};  // unknown means the same as the input
  Units units = Units::tensor_cores_allowed;
  // In bytes: the worst among the contiguous sizes, strides and pointers. It is not derived from the shape.
  int alignment = kFullAlignment;
  bool converts_layout = false;  // cuDNN transposes the tensors from NCHW to NHWC and back
  bool unfused = false;          // attention that writes its scores to memory
  // Written for Ampere or earlier, as FlashAttention 2 is. That halves Hopper's rate and quarters
  // Blackwell's.
  bool older_kernel = false;
  AttentionKernel attention_kernel{};

  double output_bytes() const { return element_bytes(output == DataType::unknown ? input : output); }
  bool operator==(const Problem&) const = default;
};

}  // namespace tcwatch::timing
