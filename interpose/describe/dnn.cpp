#include "interpose/describe/dnn.hpp"

#include <algorithm>

#include "interpose/describe/tensors.hpp"

namespace tcwatch::interpose::dnn {
namespace {

using Axes = std::array<int, CUDNN_DIM_MAX>;

Tensor tensor_from(cudnnDataType_t type, int rank, const Axes& sizes, const Axes& strides, Data data) {
  Tensor tensor{
      .rank = std::clamp(rank, 0, CUDNN_DIM_MAX), .type = data_type(type), .alignment = alignment_of(data)};
  tensor.vectorized = type == CUDNN_DATA_INT8x4 || type == CUDNN_DATA_UINT8x4 || type == CUDNN_DATA_INT8x32;
  std::ranges::copy(sizes, tensor.sizes.begin());
  std::ranges::copy(strides, tensor.strides.begin());
  return tensor;
}

Tensor read_tensor(const Library& library, Argument argument) {
  cudnnDataType_t type{};
  int rank = 0;
  Axes sizes{}, strides{};
  const bool read =
      argument.descriptor != nullptr &&
      library.cudnnGetTensorNdDescriptor(static_cast<TensorDescriptor>(argument.descriptor), CUDNN_DIM_MAX,
                                         &type, &rank, sizes.data(), strides.data());
  return read ? tensor_from(type, rank, sizes, strides, argument.data) : Tensor{};
}

Tensor read_filter(const Library& library, Argument argument) {
  cudnnDataType_t type{};
  cudnnTensorFormat_t format{};
  int rank = 0;
  Axes sizes{};
  const bool read = argument.descriptor != nullptr &&
                    library.cudnnGetFilterNdDescriptor(static_cast<FilterDescriptor>(argument.descriptor),
                                                       CUDNN_DIM_MAX, &type, &format, &rank, sizes.data());
  return read ? tensor_from(type, rank, sizes, {}, argument.data) : Tensor{};
}

ConvShape read_convolution(Call& call, const Library& library, ConvolutionDescriptor convolution) {
  ConvShape shape;
  if (convolution == nullptr) return shape;
  cudnnMathType_t math{};
  if (library.cudnnGetConvolutionMathType(convolution, &math)) call.math_mode = math;
  int dimensions = 0;
  Axes padding{}, stride{}, dilation{};
  cudnnConvolutionMode_t mode{};
  cudnnDataType_t compute{};
  if (!library.cudnnGetConvolutionNdDescriptor(convolution, CUDNN_DIM_MAX - 2, &dimensions, padding.data(),
                                               stride.data(), dilation.data(), &mode, &compute)) {
    return shape;
  }
  call.compute_type = compute;
  shape.dimensions = dimensions > 0 && dimensions <= std::ssize(shape.input) ? dimensions : 0;
  std::copy_n(padding.begin(), shape.dimensions, shape.padding.begin());
  std::copy_n(stride.begin(), shape.dimensions, shape.stride.begin());
  std::copy_n(dilation.begin(), shape.dimensions, shape.dilation.begin());
  return shape;
}

void describe_network(Call& call, const Library& library, cudnnRNNDescriptor_t rnn, RnnShape shape) {
  call.kind = OpKind::rnn;
  call.interface = capture::Interface::cudnn_rnn;
  cudnnRNNAlgo_t algorithm{};
  cudnnRNNMode_t cell{};
  cudnnRNNBiasMode_t bias{};
  cudnnDirectionMode_t direction{};
  cudnnRNNInputMode_t input_mode{};
  cudnnDataType_t type{}, compute{};
  cudnnMathType_t math{};
  std::int32_t input = 0, hidden = 0, projection = 0, layers = 0;
  cudnnDropoutDescriptor_t dropout = nullptr;
  std::uint32_t flags = 0;
  if (rnn == nullptr || !library.cudnnGetRNNDescriptor_v8(rnn, &algorithm, &cell, &bias, &direction,
                                                          &input_mode, &type, &compute, &math, &input,
                                                          &hidden, &projection, &layers, &dropout, &flags)) {
    return;
  }
  const DataType element = data_type(type);
  call.dtype = {element, element, element, element};
  call.compute_type = compute;
  call.math_mode = math;
  call.algorithm = algorithm;
  static_assert(int{CUDNN_LSTM} == int(RnnCell::lstm) && int{CUDNN_GRU} == int(RnnCell::gru));
  shape.cell = static_cast<RnnCell>(cell);
  if (input > 0) shape.input_size = input;
  shape.hidden_size = hidden;
  shape.layers = layers;
  shape.directions = direction == CUDNN_BIDIRECTIONAL ? 2 : 1;
  call.set_shape(shape);
}

}  // namespace

void describe_pass(Call& call, const Library& library, Pass pass, ConvolutionDescriptor convolution,
                   Argument first, Argument second, Argument result) {
  const auto [x, w, y] = pass == Pass::forward         ? std::array{first, second, result}
                         : pass == Pass::backward_data ? std::array{result, first, second}
                                                       : std::array{first, result, second};
  call.interface = capture::Interface::cudnn;
  ConvShape shape = read_convolution(call, library, convolution);
  shape.pass = pass;
  describe_convolution(call, shape, read_tensor(library, x), read_filter(library, w),
                       read_tensor(library, y));
}

void convolution_bias_activation(Call& call, const Library& library, Handle handle, Data alpha1,
                                 TensorDescriptor x_descriptor, Data x, FilterDescriptor w_descriptor, Data w,
                                 ConvolutionDescriptor convolution, int algorithm, Data workspace,
                                 Size workspace_bytes, Data alpha2, TensorDescriptor /*z_descriptor*/,
                                 Data /*z*/, TensorDescriptor /*bias_descriptor*/, Data /*bias*/,
                                 cudnnActivationDescriptor_t activation, TensorDescriptor y_descriptor,
                                 Data y) {
  dnn::convolution<Pass::forward>(call, library, handle, alpha1, x_descriptor, x, w_descriptor, w,
                                  convolution, algorithm, workspace, workspace_bytes, alpha2, y_descriptor,
                                  y);
  cudnnActivationMode_t mode{};
  cudnnNanPropagation_t nan{};
  double coefficient = 0;
  if (activation != nullptr && library.cudnnGetActivationDescriptor(activation, &mode, &nan, &coefficient)) {
    call.epilogue = mode;
  }
}

void describe_rnn(Call& call, const Library& library, Pass pass, cudnnRNNDescriptor_t rnn,
                  cudnnRNNDataDescriptor_t sequences) {
  cudnnDataType_t type{};
  cudnnRNNDataLayout_t layout{};
  int length = 0, batch = 0, width = 0;
  std::uint64_t fill = 0;
  if (sequences != nullptr) {
    library.cudnnGetRNNDataDescriptor(sequences, &type, &layout, &length, &batch, &width, 0, nullptr, &fill);
  }
  describe_network(call, library, rnn, {.batch = batch, .seq_len = length, .pass = pass});
}

void describe_rnn(Call& call, const Library& library, Pass pass, cudnnRNNDescriptor_t rnn, int length,
                  const TensorDescriptor* steps) {
  const Tensor first = steps != nullptr && length > 0 ? read_tensor(library, {steps[0]}) : Tensor{};
  // The backward pass for data is given the output's steps, which do not tell the input's width.
  const std::int64_t width = pass == Pass::backward_data ? 0 : first.sizes[1];
  describe_network(call, library, rnn,
                   {.batch = first.sizes[0], .seq_len = length, .input_size = width, .pass = pass});
}

}  // namespace tcwatch::interpose::dnn
