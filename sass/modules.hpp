// Finds the CUDA modules in a file.
#pragma once

#include <string_view>
#include <vector>

namespace tcwatch::sass {

// Whether `find_modules` knows this kind of file.
bool may_hold_modules(std::string_view file);

// The modules of a shared library, executable, object or static library, or of a fatbin, cubin or PTX file.
// Each is a view to pass to `module_images`. Throws Error for a corrupt file, or one of another kind.
std::vector<std::string_view> find_modules(std::string_view file);

}  // namespace tcwatch::sass
