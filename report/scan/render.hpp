// A scan for people and for scripts.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "report/scan/audit.hpp"

namespace tcwatch::scan {

struct TextStyle {
  bool all_kernels = false;
  bool colour = false;
  std::size_t width = 100;
};

std::string scan_text(std::span<const Audit> audits, const TextStyle& style);
std::string scan_json(std::span<const Audit> audits);

}  // namespace tcwatch::scan
