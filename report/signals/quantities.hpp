// What each signal measures.
#pragma once

#include <string>
#include <string_view>

#include "base/named_enum.hpp"
#include "report/model/signal.hpp"

namespace tcwatch {

TCWATCH_ENUM(Quantity, gpu_activity, sm_activity, tensor_activity, dram_activity, power,
             theoretical_occupancy, achieved_occupancy, eligible_warps, issue_slot_use)

// With its name, unit and definition, and no value yet.
Signal make_signal(Quantity quantity, SignalScope scope, std::string source);

inline bool is(const Signal& signal, Quantity quantity) {
  return signal.name == name_of(quantity);
}

std::string signal_label(const Signal& signal);       // "GPU activity"
std::string signal_value_text(const Signal& signal);  // "99%", "576 W", "not measured"

}  // namespace tcwatch
