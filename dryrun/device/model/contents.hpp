// What device memory is known to hold. The memory itself is only address space: small values are kept here,
// and whatever is not known reads as zeros.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tcwatch::dryrun::contents {

// No kernel changes one. python/tcwatch/_values.py does, for PyTorch's operators.
inline constexpr std::size_t kLargestValue = std::size_t{16} << 20;

// The range now holds `pattern`, repeated to fill it. Too long a pattern leaves the range unknown.
void remember(std::uintptr_t address, std::size_t size, std::string_view pattern);

void forget(std::uintptr_t address, std::size_t size);

// While it is set, what this thread writes is forgotten: an operator's temporaries are freed unseen, and
// would leave their values to the next tensor.
inline constinit thread_local bool inside_operator = false;

// Up to the last one that is known.
std::string known_bytes(std::uintptr_t address, std::size_t size);

// The pattern that the whole range repeats, if it was filled with one. Empty if nothing is known at
// `address`.
std::optional<std::string> repeated_pattern(std::uintptr_t address, std::size_t size);

}  // namespace tcwatch::dryrun::contents
