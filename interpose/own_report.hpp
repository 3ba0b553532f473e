// The report that a process writes beside its own capture: the one place where recording meets report/.
#pragma once

#include <mutex>
#include <string>

#include "capture/live/recorder.hpp"

namespace tcwatch::interpose {

// Thread-safe. Each does nothing if the capture has not changed since it last ran, and turns a failure to
// write into one warning.
class OwnReport {
 public:
  explicit OwnReport(live::Recorder& recorder) : writer_(recorder.writer()) {}

  // Where the capture's own path is not the live file.
  void save_capture();
  void write_interim();
  // The first time, also prints the summary.
  void write_final();

 private:
  void copy_out(const std::string& capture);
  void write(const std::string& capture, bool with_summary);

  live::Writer& writer_;
  std::mutex mutex_;
  live::Digest copied_ = 0, reported_ = 0;
  bool finished_ = false;
};

}  // namespace tcwatch::interpose
