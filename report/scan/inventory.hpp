// The CUDA code that a file holds.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sass/choice.hpp"

namespace tcwatch::scan {

struct Kernel {
  std::string name;  // mangled
  std::optional<bool> tensor_core;
  std::optional<sass::KernelCode> code;  // never for PTX
};

// One module, built for one architecture.
struct Build {
  sass::ImageKind kind = sass::ImageKind::cubin;
  sass::Architecture architecture;
  sass::Fit fit = sass::Fit::nothing;  // anything else marks the build that the GPU would load
  // PTX is read only where the GPU would load it, or where the module has no machine code.
  std::vector<Kernel> kernels;
};

struct Inventory {
  std::string path;
  std::vector<Build> builds;
};

using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;  // called from any thread

// `capability` is the GPU's, or 0 for none. Throws an Error that names the fault, without the path.
Inventory take_inventory(const std::string& path, int capability, const Progress& progress);

// "sm_90a" for machine code, and "compute_90a" for PTX.
std::string build_name(sass::ImageKind kind, sass::Architecture architecture);

}  // namespace tcwatch::scan
