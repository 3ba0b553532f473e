// Describes the calls of cuDNN's legacy interface. After the first two, each function has the parameters of
// one or more of cuDNN's.
#pragma once

#include <utility>

#include "interpose/describe/library.hpp"

namespace tcwatch::interpose::dnn {

using Handle = cudnnHandle_t;
using TensorDescriptor = cudnnTensorDescriptor_t;
using FilterDescriptor = cudnnFilterDescriptor_t;
using ConvolutionDescriptor = cudnnConvolutionDescriptor_t;
using Data = const void*;
using Size = std::size_t;

// The two that a pass reads, and the one that it writes, in the order of cuDNN's parameters.
struct Argument {
  void* descriptor;
  Data data;
};
void describe_pass(Call& call, const Library& library, Pass pass, ConvolutionDescriptor convolution,
                   Argument first, Argument second, Argument result);

template <Pass kPass>
void convolution(Call& call, const Library& library, Handle /*handle*/, Data /*alpha*/,
                 void* first_descriptor, Data first, void* second_descriptor, Data second,
                 ConvolutionDescriptor convolution, int algorithm, Data /*workspace*/, Size workspace_bytes,
                 Data /*beta*/, void* result_descriptor, Data result) {
  describe_pass(call, library, kPass, convolution, {first_descriptor, first}, {second_descriptor, second},
                {result_descriptor, result});
  call.algorithm = algorithm;
  call.workspace_bytes = static_cast<std::int64_t>(workspace_bytes);
}

void convolution_bias_activation(Call& call, const Library& library, Handle handle, Data alpha1,
                                 TensorDescriptor x_descriptor, Data x, FilterDescriptor w_descriptor, Data w,
                                 ConvolutionDescriptor convolution, int algorithm, Data workspace,
                                 Size workspace_bytes, Data alpha2, TensorDescriptor z_descriptor, Data z,
                                 TensorDescriptor bias_descriptor, Data bias,
                                 cudnnActivationDescriptor_t activation, TensorDescriptor y_descriptor,
                                 Data y);

// cudnnFind*, which runs every algorithm to choose one.
template <Pass kPass>
void trial(Call& call, const Library& library, Handle /*handle*/, void* first, void* second,
           ConvolutionDescriptor convolution, void* result, int /*requested*/, Data /*returned*/,
           Data /*results*/) {
  describe_pass(call, library, kPass, convolution, {first}, {second}, {result});
  call.trial = 1;
}

template <Pass kPass>
void trial_ex(Call& call, const Library& library, Handle /*handle*/, void* first_descriptor, Data first,
              void* second_descriptor, Data second, ConvolutionDescriptor convolution,
              void* result_descriptor, Data result, int /*requested*/, Data /*returned*/, Data /*results*/,
              Data /*workspace*/, Size workspace_bytes) {
  describe_pass(call, library, kPass, convolution, {first_descriptor, first}, {second_descriptor, second},
                {result_descriptor, result});
  call.workspace_bytes = static_cast<std::int64_t>(workspace_bytes);
  call.trial = 1;
}

// An RNN's input, output and their gradients all have the same batch and length.
void describe_rnn(Call& call, const Library& library, Pass pass, cudnnRNNDescriptor_t rnn,
                  cudnnRNNDataDescriptor_t sequences);
void describe_rnn(Call& call, const Library& library, Pass pass, cudnnRNNDescriptor_t rnn, int length,
                  const TensorDescriptor* steps);

// An RNN call ends in many pointers and sizes that say nothing about the problem. Each is one word.
template <std::size_t>
using Word = const void*;

template <Pass kPass, class Unread>
struct Rnn;

template <Pass kPass, std::size_t... kUnread>
struct Rnn<kPass, std::index_sequence<kUnread...>> {
  static void with_mode(Call& call, const Library& library, Handle /*handle*/, cudnnRNNDescriptor_t rnn,
                        int /*mode*/, Data /*lengths*/, cudnnRNNDataDescriptor_t sequences,
                        Word<kUnread>...) {
    describe_rnn(call, library, kPass, rnn, sequences);
  }
  static void without_mode(Call& call, const Library& library, Handle /*handle*/, cudnnRNNDescriptor_t rnn,
                           Data /*lengths*/, cudnnRNNDataDescriptor_t sequences, Word<kUnread>...) {
    describe_rnn(call, library, kPass, rnn, sequences);
  }
  // Up to cuDNN 8.
  static void by_step(Call& call, const Library& library, Handle /*handle*/, cudnnRNNDescriptor_t rnn,
                      int length, const TensorDescriptor* steps, Word<kUnread>...) {
    describe_rnn(call, library, kPass, rnn, length, steps);
  }
};

template <Pass kPass, std::size_t kUnreadCount>
using RnnCall = Rnn<kPass, std::make_index_sequence<kUnreadCount>>;

}  // namespace tcwatch::interpose::dnn
