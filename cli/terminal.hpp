// Everything that the commands print goes through here.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/style.hpp"

namespace tcwatch::cli {

// Prints "tcwatch: MESSAGE" on standard error.
void tell(std::string_view message);

// Colour is for terminals, unless NO_COLOR is set.
bool wants_colour(int descriptor);
std::size_t terminal_width(int descriptor);

// For text that goes to `descriptor`, or to the file `path` if there is one.
TextStyle text_style(int descriptor, const std::string& path = {});

// Throws Error if writing `path` would overwrite one of `inputs`.
void refuse_overwrite(const std::string& path, const std::vector<std::string>& inputs);

// Replaces the file atomically, or writes to standard output if `path` is empty or "-".
void write_output(const std::string& path, std::string_view content);

// A bar on standard error. It appears only on a terminal, and only for work that takes a moment.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ~ProgressBar();
  void update(std::uint64_t done, std::uint64_t total);  // from any thread

 private:
  std::string label_;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point next_draw_;
  bool on_terminal_;
  bool drawn_ = false;
};

}  // namespace tcwatch::cli
