// A capture, as libtcwatch.so writes it, into the one model.
#pragma once

#include <string>
#include <string_view>

#include "capture/reader.hpp"
#include "report/model/run.hpp"

namespace tcwatch {

// `head` is the start of a file, of any length.
bool is_capture(std::string_view head);

// Also reads a capture that was cut short or is still being written, and marks it incomplete.
// Throws Error, naming `path`, if the bytes are no capture or are of a newer version.
Run read_capture(std::string_view bytes, const std::string& path);
Run read_capture(const capture::Reader& reader, const std::string& path);
// The same, but where `bytes` are a periodic copy and the live file is within reach, it reads that.
Run read_latest_capture(std::string_view bytes, const std::string& path);

}  // namespace tcwatch
