// Reads this process's memory through the kernel, so that memory which another thread frees meanwhile gives a
// wrong answer at worst, never a fault. It goes through a pipe: some sandboxes kill for process_vm_readv.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>

#include "base/descriptor.hpp"

namespace tcwatch::stack {

// It holds two descriptors, so keep it only briefly.
class CheckedMemory {
 public:
  CheckedMemory() {
    std::array ends{-1, -1};
    if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return;
    out_ = Descriptor(ends[0]);
    in_ = Descriptor(ends[1]);
  }

  bool read(std::uintptr_t address, void* into, std::size_t size) const {
    for (std::size_t done = 0; done < size;) {
      // Not write(), whose sanitized form checks the address.
      const ssize_t part =
          syscall(SYS_write, in_.get(), address + done, std::min<std::size_t>(size - done, PIPE_BUF));
      if (part <= 0 || ::read(out_.get(), static_cast<char*>(into) + done, part) != part) return false;
      done += part;
    }
    return true;
  }

 private:
  Descriptor out_, in_;
};

}  // namespace tcwatch::stack
