#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace tcwatch {

// The system's reason for the last failed call.
std::string last_system_error();

// Retries short and interrupted writes. On failure returns false, with errno set.
bool write_all(int descriptor, std::string_view bytes);

// Throws Error if the file cannot be read or holds more than `limit` bytes.
std::string read_file(const std::string& path, std::size_t limit);

// Replaces the file atomically, so that no reader sees half of it. A device or a pipe is written in place.
// Throws Error.
void replace_file(const std::string& path, std::string_view content);
// Likewise, with what `write` writes to the descriptor. It returns false, with errno set, if that failed.
void replace_file(const std::string& path, const std::function<bool(int)>& write);

}  // namespace tcwatch
