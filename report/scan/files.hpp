// Which files and kernels a scan covers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/scan/inventory.hpp"

namespace tcwatch::scan {

bool is_folder(const std::string& path);

// The files under a folder that are of a kind that may hold CUDA code, in order and each once.
// Throws Error.
std::vector<std::string> binaries_under(const std::string& folder);

// Drops the kernels whose names, mangled or not, lack `text` in any letter case.
void keep_matching(Inventory& inventory, std::string_view text);

}  // namespace tcwatch::scan
