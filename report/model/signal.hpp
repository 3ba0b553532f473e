#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace tcwatch {

// A measured or computed figure about a device or a kernel. Signals are shown side by side, never combined.
struct Signal {
  std::string name;
  std::optional<double> value;
  std::string unit;
  std::string source;
  std::string scope;
  std::string basis;  // what the value is averaged over
  std::string definition;
  std::string limited_by;  // for theoretical occupancy
  std::optional<std::int64_t> window_ns;
  std::optional<std::size_t> source_index;  // into Run::sources
  std::optional<std::size_t> device;        // into Run::devices
  std::string kernel;
  std::vector<std::pair<std::int64_t, double>> samples;  // time in ns, value
};

// One of the operator's questions, and where this job stands on it.
struct TriageStep {
  std::string question;
  std::optional<bool> answer;
  std::string detail;
};

}  // namespace tcwatch
