#pragma once

#include <vector>

#include "report/model/op.hpp"

namespace tcwatch {

// A framework that autotunes runs each of several cuDNN plans for one problem a few times, and then only the
// winner. This marks the losers as trials.
void mark_autotuning_trials(std::vector<Op>& ops);

}  // namespace tcwatch
