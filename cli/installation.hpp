// Finds tcwatch's libraries relative to the executable, so that an installation can be moved.
#pragma once

#include <string>

namespace tcwatch::cli {

inline constexpr const char* kShimName = "libtcwatch.so";

// The folder that holds the shim, and the other helpers under tcwatch/. Throws Error if the shim is missing.
std::string library_folder();

// Returns the path of one of those files. Throws Error if it is missing, since the loader would only warn.
std::string installed(std::string path);

}  // namespace tcwatch::cli
