#include "dryrun/device/values/effects.hpp"

#include <cstring>

#include "dryrun/device/values/contents.hpp"

namespace tcwatch::dryrun {

Effect effect_of(const std::string& /*mangled_name*/) {
  return [](Arguments arguments) {
    for (const std::string_view argument : arguments) {
      for (std::size_t at = 0; at + sizeof(std::uintptr_t) <= argument.size(); at += sizeof(std::uintptr_t)) {
        std::uintptr_t address = 0;
        std::memcpy(&address, argument.data() + at, sizeof address);
        contents::forget_value_at(address);
      }
    }
  };
}

}  // namespace tcwatch::dryrun
