// NCCL's types, as far as the null device needs them. Its header is not part of the toolkit.
#pragma once

#include <functional>

#include "dryrun/device/api/entry.hpp"
#include "dryrun/device/model/mailbox.hpp"

namespace tcwatch::dryrun {

enum NcclResult : int {
  kNcclSuccess = 0,
  kNcclSystemError = 2,
  kNcclInvalidArgument = 4,
  kNcclInvalidUsage = 5
};

struct Communicator {
  int rank;
  int size;
  int device;
  Mailbox mailbox;
  int splits = 0;
};

// Runs the sending half of an operation now, and the receiving half when the outermost group ends, so that
// the ranks or devices in a group do not wait for each other.
NcclResult communicate(const std::function<void()>& sending, std::function<void()> receiving);

}  // namespace tcwatch::dryrun
