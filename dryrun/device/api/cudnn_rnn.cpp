// Where a recurrent network's weights lie in its one buffer: all matrices, layer by layer, and then all
// biases. Frameworks make their parameters views of that buffer.
#include <array>
#include <vector>

#include "dryrun/device/api/cudnn.hpp"

namespace tcwatch::dryrun {
namespace {

struct Block {
  int rows = 0;
  int columns = 0;
  std::size_t offset = 0;
};

struct Weights {
  cudnnDataType_t type{};
  int per_layer = 0;  // each gate's input matrix, each gate's recurrent one, and the projection
  std::vector<Block> matrices;
  std::vector<Block> biases;
  std::size_t bytes = 0;
};

struct Network {
  cudnnRNNMode_t cell;
  cudnnRNNBiasMode_t bias;
  cudnnDirectionMode_t direction;
  cudnnRNNInputMode_t input_mode;
  cudnnDataType_t type;
  int input_size, hidden_size, projection_size, layers;
};

std::size_t size_of(cudnnDataType_t type) {
  if (type == CUDNN_DATA_DOUBLE) return 8;
  return type == CUDNN_DATA_FLOAT ? 4 : 2;
}

int gates_of(cudnnRNNMode_t cell) {
  if (cell == CUDNN_LSTM) return 4;
  return cell == CUDNN_GRU ? 3 : 1;
}

Weights lay_out(const Network& net) {
  const int gates = gates_of(net.cell);
  const int directions = net.direction == CUDNN_BIDIRECTIONAL ? 2 : 1;
  const int first_input = net.input_mode == CUDNN_SKIP_INPUT ? 0 : net.input_size;
  const bool input_bias = net.bias == CUDNN_RNN_DOUBLE_BIAS || net.bias == CUDNN_RNN_SINGLE_INP_BIAS;
  const bool recurrent_bias = net.bias == CUDNN_RNN_DOUBLE_BIAS || net.bias == CUDNN_RNN_SINGLE_REC_BIAS;
  Weights weights{.type = net.type, .per_layer = 2 * gates + 1};
  const auto add = [&](int count, Block matrix, bool biased) {
    weights.matrices.insert(weights.matrices.end(), count, matrix);
    weights.biases.insert(weights.biases.end(), count, {net.hidden_size, biased ? 1 : 0});
  };
  for (int layer = 0; layer < net.layers * directions; ++layer) {
    add(gates, {net.hidden_size, layer < directions ? first_input : net.projection_size * directions},
        input_bias);
    add(gates, {net.hidden_size, net.projection_size}, recurrent_bias);
    add(1, {net.projection_size, net.projection_size < net.hidden_size ? net.hidden_size : 0}, false);
  }
  for (auto* blocks : {&weights.matrices, &weights.biases}) {
    for (Block& block : *blocks) {
      block.offset = weights.bytes;
      weights.bytes += size_of(net.type) * block.rows * block.columns;
    }
  }
  return weights;
}

cudnnStatus_t read_weights(cudnnRNNDescriptor_t descriptor, Weights* weights) {
  Network net{};
  const cudnnStatus_t status = REAL_CUDNN(cudnnGetRNNDescriptor_v8)(
      descriptor, nullptr, &net.cell, &net.bias, &net.direction, &net.input_mode, &net.type, nullptr, nullptr,
      &net.input_size, &net.hidden_size, &net.projection_size, &net.layers, nullptr, nullptr);
  if (status == CUDNN_STATUS_SUCCESS) *weights = lay_out(net);
  return status;
}

cudnnStatus_t describe(const Block& block, cudnnDataType_t type, const void* buffer,
                       cudnnTensorDescriptor_t tensor, void** address) {
  const bool exists = block.columns > 0;
  store(address, exists ? reinterpret_cast<void*>(address_of(buffer) + block.offset) : nullptr);
  if (!exists || tensor == nullptr) return CUDNN_STATUS_SUCCESS;
  const std::array sizes{1, block.rows, block.columns};
  const std::array strides{block.rows * block.columns, block.columns, 1};
  return REAL_CUDNN(cudnnSetTensorNdDescriptor)(tensor, type, sizes.size(), sizes.data(), strides.data());
}

}  // namespace

TCWATCH_EXPORT cudnnStatus_t cudnnGetRNNWeightSpaceSize(cudnnHandle_t /*handle*/,
                                                        cudnnRNNDescriptor_t descriptor, std::size_t* size) {
  Weights weights;
  const cudnnStatus_t status = read_weights(descriptor, &weights);
  store(size, weights.bytes);
  return status;
}

TCWATCH_EXPORT cudnnStatus_t cudnnGetRNNWeightParams(cudnnHandle_t /*handle*/,
                                                     cudnnRNNDescriptor_t descriptor, int layer,
                                                     std::size_t /*size*/, const void* buffer, int id,
                                                     cudnnTensorDescriptor_t matrix, void** matrix_address,
                                                     cudnnTensorDescriptor_t bias, void** bias_address) {
  Weights weights;
  if (const auto status = read_weights(descriptor, &weights); status != CUDNN_STATUS_SUCCESS) return status;
  const int index = layer * weights.per_layer + id;
  if (layer < 0 || id < 0 || id >= weights.per_layer || index >= std::ssize(weights.matrices)) {
    return CUDNN_STATUS_BAD_PARAM;
  }
  const cudnnStatus_t status =
      describe(weights.matrices[index], weights.type, buffer, matrix, matrix_address);
  return status != CUDNN_STATUS_SUCCESS
             ? status
             : describe(weights.biases[index], weights.type, buffer, bias, bias_address);
}

}  // namespace tcwatch::dryrun
