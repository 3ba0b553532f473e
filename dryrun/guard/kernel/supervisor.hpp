// Diverts the renames, links and deletions that do not go through the C library. Rust's tempfile crate, with
// which safetensors saves, opens a file through the library and then renames it by a direct system call.
// It runs outside Landlock, so it also opens the FIFOs that were there before the run. It refuses calls
// to other hosts, and where Landlock is missing, the writes that Landlock would.
#pragma once

#include <thread>

#include "base/descriptor.hpp"
#include "dryrun/guard/filter/filter.hpp"
#include "dryrun/guard/overlay/overlay.hpp"

namespace tcwatch::guard {

class Supervisor {
 public:
  Supervisor(Overlay overlay, Gaps gaps);  // throws Error
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  // In the forked child: from now on the kernel hands its calls, and its descendants', to the parent.
  // False if it cannot.
  bool submit() const;
  // In the parent, after the fork: answers them on a thread.
  void start();

 private:
  void serve() const;

  Overlay overlay_;
  Gaps gaps_;
  Descriptor parent_end_;
  Descriptor child_end_;
  std::thread thread_;
};

}  // namespace tcwatch::guard
