#include "base/system.hpp"

#include <unistd.h>

#include <array>
#include <chrono>
#include <climits>

namespace tcwatch {

std::int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

bool process_exists(pid_t pid) {
  return pid > 0 && getpgid(pid) >= 0;
}

}  // namespace tcwatch
