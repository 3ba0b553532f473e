// What the environment asks of the shim.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/named_enum.hpp"
#include "capture/problem.hpp"

namespace tcwatch::host {

using tcwatch::Trace;

// Where the Python package is. `tcwatch run` sets it.
inline constexpr const char* kPythonFolderVariable = "TCWATCH_PYTHON_FOLDER";

struct Settings {
  std::string output;  // absolute, so that the job may change folder
  Trace trace = Trace::sampled;
  bool quiet = false;
  bool nvtx = false;
  bool pauses = false;                  // callbacks are switched as the job runs, which no GPU has proved
  std::vector<std::string> complaints;  // about values that were not understood
};

// To be called at start-up: a relative TCWATCH_OUTPUT is taken from there.
void note_start_folder();
std::string absolute(const std::string& path);
Settings read_settings();

// Empty if it is not set.
std::string_view variable(const char* name);
void set_variable(const char* name, const std::string& value);
void unset_variable(const char* name);

// Those of a short list that are set. No other variable ever reaches a capture.
std::vector<std::pair<std::string, std::string>> variables_that_bear_on_the_result();

}  // namespace tcwatch::host
