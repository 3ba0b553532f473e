// Everything that the commands print goes through here.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <thread>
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
// Likewise, with what `write` writes to the descriptor. It returns false, with errno set, if that failed.
void write_output(const std::string& path, const std::function<bool(int)>& write);

// A line on standard error. It appears only on a terminal, and only for work that takes a moment. It is a bar
// while `update` says how much is left, and otherwise counts the seconds.
class ProgressBar {
 public:
  explicit ProgressBar(std::string_view label);
  void update(std::uint64_t done, std::uint64_t total);  // from any thread

 private:
  void draw_until_stopped(const std::stop_token& stop) const;

  std::string label_;
  std::atomic<double> share_done_ = 1;
  std::jthread painter_;
};

// The result of `work`, with a progress line while it runs.
auto with_progress(std::string_view label, const auto& work) {
  const ProgressBar bar(label);
  return work();
}

}  // namespace tcwatch::cli
