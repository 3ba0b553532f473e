// What installers leave on disk. A file that is missing or unreadable counts as empty.
#pragma once

#include <string>
#include <vector>

namespace tcwatch::stack {

std::string contents_of(const std::string& path);

// The names of the folder's NAME-VERSION.dist-info entries.
std::vector<std::string> distributions_in(const std::string& folder);

}  // namespace tcwatch::stack
