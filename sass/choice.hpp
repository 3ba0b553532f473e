// Which build of a module the driver loads on a given GPU, by CUDA's rules of compatibility.
#pragma once

#include <span>

#include "sass/fatbin.hpp"

namespace tcwatch::sass {

// Best first. `compatible` is machine code for an earlier GPU of the same major version.
TCWATCH_ENUM(Fit, native, compatible, ptx, nothing)

struct Choice {
  Fit fit = Fit::nothing;
  const Image* image = nullptr;  // one of those given, unless the fit is `nothing`
};

// `capability` is 90 for 9.0.
Choice choose_image(std::span<const Image> images, int capability);

}  // namespace tcwatch::sass
