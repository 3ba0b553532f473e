// What device memory is known to hold. The memory itself is only address space: small values are kept here,
// and whatever is not known reads as zeros.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tcwatch::dryrun::contents {

// Indices, masks and counters fit, and most weights do not.
inline constexpr std::size_t kLargestValue = std::size_t{1} << 20;

// The range now holds `pattern`, repeated to fill it. Too long a pattern leaves the range unknown.
void remember(std::uintptr_t address, std::size_t size, std::string_view pattern);

void forget(std::uintptr_t address, std::size_t size);

// For a write of unknown length: forgets the whole value that `address` lies in.
void forget_value_at(std::uintptr_t address);

// The known bytes from `address` on. They end at the first gap, since what lies beyond is as a rule left over
// from an earlier tensor.
std::string known_prefix(std::uintptr_t address, std::size_t size);

// The pattern that the whole range repeats, if it was filled with one. Empty if nothing is known at
// `address`.
std::optional<std::string> repeated_pattern(std::uintptr_t address, std::size_t size);

}  // namespace tcwatch::dryrun::contents
