// The element-wise functions of PyTorch's that programs make decisions with, known by their names.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "dryrun/device/values/numbers.hpp"

namespace tcwatch::dryrun {

struct Functor {
  std::vector<Element> inputs;  // the last stands for any further ones
  Element output;
  // Of the functor object, if it holds no scalar. A kernel that converts types lists those after it.
  std::optional<std::size_t> size;
  // `object` is the functor as the kernel received it.
  std::function<Number(std::string_view object, const std::array<Number, 3>& inputs)> compute;
};

// `type` is the functor's demangled type.
std::optional<Functor> functor_of(std::string_view type);

}  // namespace tcwatch::dryrun
