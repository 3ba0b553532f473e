// Knows a repeated cuBLAS call by its raw arguments, which is much quicker than describing it again.
#pragma once

#include <array>
#include <type_traits>

#include "capture/live/digest.hpp"
#include "interpose/devices.hpp"
#include "interpose/routes.hpp"

namespace tcwatch::interpose {

inline constexpr live::Digest kNoShortcut = 0;

// Of a pointer, a description holds only its alignment, or that it is null.
template <class Argument>
std::uint64_t telling_bits(Argument argument) {
  if constexpr (std::is_pointer_v<Argument>) {
    return argument == nullptr ? kFullAlignment : reinterpret_cast<std::uintptr_t>(argument) % kFullAlignment;
  } else {
    return static_cast<std::uint64_t>(argument);
  }
}

// For calls that keep their sizes behind pointers: in descriptors, or in the arrays of a grouped call.
live::Digest shortcut_of(const Binding& /*real*/, auto... /*arguments*/) {
  return kNoShortcut;
}

template <class... Args>
live::Digest shortcut_of(const Binding& real, cublasHandle_t handle, cublasOperation_t transpose,
                         Args... arguments) {
  cublasMath_t mode{};
  if (!real.library->cublasGetMathMode(handle, &mode)) return kNoShortcut;
  const std::uint64_t device = current_device();
  const std::array<std::uint64_t, sizeof...(Args) + 5> words{reinterpret_cast<std::uintptr_t>(&real), mode,
                                                             device, transpose, telling_bits(arguments)...};
  return [&]<std::size_t... kPair>(std::index_sequence<kPair...>) {
    return (live::digest_of_pair(kPair, words[2 * kPair], words[2 * kPair + 1]) + ...);
  }(std::make_index_sequence<words.size() / 2>());
}

}  // namespace tcwatch::interpose
