// Quantities as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tcwatch {

std::string duration_text(double nanoseconds);                    // "1.67 ms"
std::string flops_text(double flops);                             // "316 GFLOP"
std::string percent_text(double fraction);                        // "12%", "0.4%"
std::string counted(std::uint64_t count, std::string_view noun);  // "1 call", "1,651 calls"

}  // namespace tcwatch
