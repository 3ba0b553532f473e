// PTX: the text that the driver compiles when a module has no machine code for the GPU.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "sass/kernel_code.hpp"

namespace tcwatch::sass {

struct PtxKernel {
  std::string_view name;
  // Whether it, or a function that it calls, holds an mma, wmma.mma, wgmma or tcgen05.mma instruction. Empty
  // where it has none, and calls through a pointer or into another module.
  std::optional<bool> matrix_instructions;
};

// Empty unless the text is PTX.
std::optional<Architecture> ptx_target(std::string_view text);

std::vector<PtxKernel> ptx_kernels(std::string_view text);

}  // namespace tcwatch::sass
