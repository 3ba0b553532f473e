#pragma once

#include "report/causes/rule.hpp"

namespace tcwatch::causes {

// Frameworks hand these to cuDNN with a height of 1, and PyTorch has no channels_last for them.
bool is_one_dimensional(const ConvShape& s);

Fix use_channels_last(const Situation& s);

inline constexpr const char* kChannelsLastRisk =
    "A `.view()` of an output may need `.reshape()`, and safetensors saves only weights made "
    "`.contiguous()`. Some "
    "grouped convolutions are far slower in that layout: time both.";

}  // namespace tcwatch::causes
