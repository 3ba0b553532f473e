// One library call as a capture stores it. Two calls are the same operation when their bytes are equal.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "capture/problem.hpp"

namespace tcwatch::capture {

// Says whose enumerations the numbers in a Call belong to.
TCWATCH_ENUM(Interface, cublas, cublas_lt, cudnn, cudnn_rnn, cudnn_backend)
TCWATCH_ENUM(Answer, unknown, no, yes)

inline constexpr std::int32_t kUnknown = INT32_MIN;

// The members of each shape in their stored order, which is part of the format.
template <class Shape>
auto stored_members(Shape& s) {
  using Plain = std::remove_const_t<Shape>;
  if constexpr (std::is_same_v<Plain, GemmShape>) {
    auto &ld = s.leading_dimension, &stride = s.batch_stride;
    return std::tie(s.m, s.n, s.k, s.batch, s.trans_a, s.trans_b, s.order.a, s.order.b, s.order.c, s.order.d,
                    ld.a, ld.b, ld.c, ld.d, stride.a, stride.b, stride.c, stride.d, s.groups,
                    s.multiply_adds_of_all_groups);
  } else if constexpr (std::is_same_v<Plain, ConvShape>) {
    const auto axis = [&s](int i) {
      return std::tie(s.input[i], s.filter[i], s.stride[i], s.padding[i], s.dilation[i]);
    };
    return std::tuple_cat(std::tie(s.n, s.c, s.k, s.groups, s.pass, s.layout, s.dimensions), axis(0), axis(1),
                          axis(2));
  } else if constexpr (std::is_same_v<Plain, AttentionShape>) {
    return std::tie(s.batch, s.heads, s.seq_q, s.seq_kv, s.head_dim, s.pass, s.causal, s.value_dim);
  } else {
    return std::tie(s.batch, s.seq_len, s.input_size, s.hidden_size, s.layers, s.directions, s.cell, s.pass);
  }
}

struct Call {
  std::array<std::int64_t, 22> shape{};  // see stored_members
  std::int64_t workspace_bytes = kUnknown;
  std::int32_t device = 0;  // CUDA's ordinal
  // The library's own numbers.
  std::int32_t compute_type = kUnknown;
  std::int32_t math_mode = kUnknown;
  std::int32_t algorithm = kUnknown;
  std::int32_t epilogue = kUnknown;
  std::uint32_t knobs = 0;  // a digest of a cuDNN engine's settings
  Operands<DataType> dtype;
  Operands<std::uint8_t> alignment;
  OpKind kind{};
  Interface interface{};
  Answer tensor_core{};  // the library's word
  std::uint8_t has_shape = 0;
  std::uint8_t trial = 0;
  std::uint8_t pooled = 0;
  std::array<std::uint8_t, 2> unused{};

  template <class Shape>
  void set_shape(const Shape& value) {
    std::size_t i = 0;
    std::apply([&](const auto&... member) { ((shape[i++] = static_cast<std::int64_t>(member)), ...); },
               stored_members(value));
    has_shape = 1;
  }
};
static_assert(std::has_unique_object_representations_v<Call> && sizeof(Call) == 224);

}  // namespace tcwatch::capture
