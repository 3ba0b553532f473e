#pragma once

#include <string>
#include <string_view>

#include "base/format.hpp"

namespace tcwatch {

enum class Ink { bold = 1, faint = 2, red = 31, green = 32, yellow = 33, magenta = 35, cyan = 36 };

// How text for a terminal is laid out.
struct TextStyle {
  std::size_t width = 100;
  bool colour = false;
  std::string folder;  // the working directory, with a final slash; paths under it are shown relative
  std::string job = "-- COMMAND";  // the arguments that would run the same job again

  std::string paint(Ink ink, std::string_view text) const {
    return colour ? formatted("\x1b[{}m{}\x1b[0m", static_cast<int>(ink), text) : std::string(text);
  }
};

}  // namespace tcwatch
