// A system call that the kernel has handed to the supervisor, and the memory of the process that made it.
#pragma once

#include <linux/seccomp.h>

#include <string>

#include "base/descriptor.hpp"
#include "dryrun/guard/overlay/overlay.hpp"

namespace tcwatch::guard {

class StoppedCall {
 public:
  StoppedCall(std::uint32_t pid, const seccomp_data& call);

  std::uint32_t number() const { return call_.nr; }
  // 0 for kNone.
  int integer(int argument) const;

  // `at` and `path` are the positions of arguments.
  // As the run sees it. Empty if the kernel should handle it as it is.
  std::string path_to_divert(int at, int path, const Overlay& overlay) const;
  // Such as a device, a FIFO or a folder.
  bool has_no_contents(int at, int path, Links links) const;
  // Whether Landlock would let the call change this file, going by the real files.
  bool may_change(int at, int path, Links links, const Overlay& overlay) const;

  // For connect and the calls that send. 0 or an errno value.
  int error_of_sending(const Overlay& overlay) const;

 private:
  std::string bytes_at(std::uint64_t address, std::size_t size) const;
  std::string text(int argument) const;
  std::string path_from_here(int at, int path) const;

  std::string pid_;
  seccomp_data call_;
  Descriptor memory_;  // not process_vm_readv, which sandboxes forbid
};

}  // namespace tcwatch::guard
