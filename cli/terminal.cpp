#include "cli/terminal.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <cstdlib>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace tcwatch::cli {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval{100};
constexpr std::string_view kClearLine = "\r\x1b[K";

bool is_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return isatty(descriptor) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

bool same_file(const std::string& one, const std::string& other) {
  struct stat a{};
  struct stat b{};
  return stat(one.c_str(), &a) == 0 && stat(other.c_str(), &b) == 0 && S_ISREG(a.st_mode) &&
         a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

}  // namespace

void tell(std::string_view message) {
  std::vector<std::string> lines;
  for (const auto line : split(message, '\n')) lines.push_back(printable(line));
  write_all(STDERR_FILENO, formatted("tcwatch: {}\n", join(lines, "\n  ")));
}

bool wants_colour(int descriptor) {
  const char* refused = std::getenv("NO_COLOR");
  return is_terminal(descriptor) && (refused == nullptr || *refused == '\0');
}

std::size_t terminal_width(int descriptor) {
  winsize size{};
  const bool known = ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return known ? std::clamp<std::size_t>(size.ws_col, 60, 120) : 100;
}

TextStyle text_style(int descriptor, const std::string& path) {
  if (!path.empty() && path != "-") return {};
  std::array<char, PATH_MAX> folder{};
  const bool known = getcwd(folder.data(), folder.size()) != nullptr;
  return {terminal_width(descriptor), wants_colour(descriptor), known ? formatted("{}/", folder.data()) : ""};
}

void refuse_overwrite(const std::string& path, const std::vector<std::string>& inputs) {
  for (const auto& input : inputs) {
    if (same_file(path, input)) throw Error("{} is an input; choose another file for the output", path);
  }
}

void write_output(const std::string& path, std::string_view content) {
  write_output(path, [&](int file) { return write_all(file, content); });
}

void write_output(const std::string& path, const std::function<bool(int)>& write) {
  if (!path.empty() && path != "-" && path != "/dev/stdout") {
    replace_file(path, write);
  } else if (!write(STDOUT_FILENO)) {
    throw Error("cannot write to standard output: {}", last_system_error());
  }
}

ProgressBar::ProgressBar(std::string_view label) : label_(printable(shortened(label, 40))) {
  if (is_terminal(STDERR_FILENO))
    painter_ = std::jthread([this](const std::stop_token& stop) { draw_until_stopped(stop); });
}

void ProgressBar::update(std::uint64_t done, std::uint64_t total) {
  if (total > 0) share_done_ = static_cast<double>(done) / static_cast<double>(total);
}

void ProgressBar::draw_until_stopped(const std::stop_token& stop) const {
  constexpr int kCells = 25;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  std::chrono::duration<double> elapsed{};
  while (!sleeper.wait_for(lock, stop, kRedrawInterval, [&] { return stop.stop_requested(); })) {
    elapsed += kRedrawInterval;
    const double share = share_done_;
    const std::string state =
        share >= 1 ? formatted("{:.1f} s", elapsed.count())
                   : formatted("[{:<{}}] {:3.0f}%", std::string(static_cast<int>(share * kCells), '#'),
                               kCells, share * 100);
    write_all(STDERR_FILENO, formatted("{}{} {}", kClearLine, label_, state));
  }
  if (elapsed.count() > 0) write_all(STDERR_FILENO, kClearLine);
}

}  // namespace tcwatch::cli
