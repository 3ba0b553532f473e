#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>
#include "base/named_enum.hpp"

namespace tcwatch {

TCWATCH_ENUM(SignalScope, device, mig_instance, process, kernel)

// A measured or computed figure about a device or a kernel. Signals are shown side by side, never combined.
struct Signal {
  std::string name;
  std::optional<double> value;
  std::string unit;
  std::string source;
  SignalScope scope{};
  std::string basis;  // what the value is averaged over
  std::string definition;
  std::string limited_by;  // for theoretical occupancy
  std::optional<std::int64_t> window_ns;
  std::optional<std::size_t> source_index;  // into Run::sources
  std::optional<std::size_t> device;        // into Run::devices
  std::string kernel;
  std::vector<std::pair<std::int64_t, double>> samples;  // ns since the first, value
};

// One of the operator's questions, and where this job stands on it.
struct TriageStep {
  std::string question;
  std::optional<bool> answer;  // empty where the evidence does not decide
  std::string detail;
};

// Whether a kernel used Tensor Cores, by its share of tensor-pipe cycles. A Tensor Core GEMM can read 10%,
// and scalar half-precision arithmetic passes through the same pipe, so a small reading decides nothing.
inline std::optional<bool> tensor_pipe_says(double share) {
  if (share >= 0.05) return true;
  if (share <= 0) return false;
  return std::nullopt;
}

}  // namespace tcwatch
