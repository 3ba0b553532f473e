// A scan for people and for scripts.
#pragma once

#include <span>
#include <string>

#include "base/style.hpp"
#include "report/scan/audit.hpp"

namespace tcwatch::scan {

std::string scan_text(std::span<const Audit> audits, const TextStyle& style, bool all_kernels);
std::string scan_json(std::span<const Audit> audits);

}  // namespace tcwatch::scan
