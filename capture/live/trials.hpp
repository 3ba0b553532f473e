// Tells an autotuner's trials from the job's work, at no cost to the job's own calls.
//
// A trial brings new shapes or kernels, and those are always sampled. Once a sample finds an autotuner on the
// Python stack, each call and launch of that thread reads the stack again, until the autotuner is gone.
#pragma once

#include "capture/live/session.hpp"
#include "stack/caller.hpp"

namespace tcwatch::live {

inline bool still_in_trial() {
  if (this_thread.trial) this_thread.trial = stack::in_autotuner();
  return this_thread.trial;
}

}  // namespace tcwatch::live
