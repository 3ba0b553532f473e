#include "base/version.hpp"

namespace tcwatch {

std::string_view version() {
  return TCWATCH_VERSION;
}

}  // namespace tcwatch
