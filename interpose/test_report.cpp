#include "interpose/test_report.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "capture/host/job.hpp"
#include "capture/latest.hpp"
#include "capture/live/session.hpp"
#include "cupti/tracer.hpp"
#include "interpose/devices.hpp"
#include "interpose/workers.hpp"
#include "report/analysis/analyse.hpp"
#include "report/import/capture/read_capture.hpp"
#include "report/render/json/json_report.hpp"

namespace tcwatch::interpose {
namespace {

struct TestStart {
  capture::Counts own;
  std::map<std::string, capture::Counts> children;  // those that may still work, by path
  std::string list;                                 // the file that names them
  std::size_t listed = 0;                           // how much of the list of captures has been read
};

TestStart& test_start() {
  static auto* start = new TestStart;
  return *start;
}

// A child that is still running counts as ended, since it has been seen for as long as the test ran. Returns
// whether it was.
bool read_child(const std::string& path, auto use) {
  const std::string copy = read_file(path, SIZE_MAX);
  const std::string bytes = capture::read_live_file(capture::Reader(copy, path)).value_or(copy);
  capture::Reader reader(bytes, path);
  const bool running = read_capture(reader, path).sources.front().state == State::running;
  if (running) reader.take_as_ended();
  use(reader);
  return running;
}

// Null if the process has done no GPU work.
const live::Writer* own_capture() {
  live::Recorder* recorder = live::Session::get().existing_recorder();
  if (recorder == nullptr) return nullptr;
  describe_devices(*recorder);
  cupti::flush(cupti::Flush::finished);
  return &recorder->writer();
}

void note_new_children(TestStart& start) {
  const std::string list = start.list.empty() ? "" : read_file(start.list, SIZE_MAX);
  const live::Recorder* own = live::Session::get().existing_recorder();
  const std::size_t known = std::min(std::exchange(start.listed, list.size()), list.size());
  for (const std::string_view capture : split(std::string_view(list).substr(known), '\0')) {
    if (!capture.empty() && (own == nullptr || capture != own->path()))
      start.children.try_emplace(std::string(capture));
  }
}

Run work_since(capture::Reader& reader, const capture::Counts& earlier, const std::string& name) {
  reader.keep_since(earlier);
  Run run = read_capture(reader, std::string(reader.process(capture::ProcessKey::path)));
  for (Op& op : run.ops) op.by_region = {{op.tally(), name}};
  std::erase_if(run.warnings, [](const Warning& warning) { return warning.code == "too_many_regions"; });
  return run;
}

}  // namespace

std::string capture_so_far() {
  capture::Header header{.version = capture::kFirstVersion, .length = capture::kBlock};
  capture::kMagic.copy(header.magic.data(), header.magic.size());
  std::string bytes(capture::kBlock, '\0');
  if (const live::Writer* own = own_capture()) {
    bytes = own->snapshot();
    std::memcpy(&header, bytes.data(), sizeof header);
  }
  header.flags |= capture::kFinished;
  header.current = 1;
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

void begin_test(const std::string& list) {
  TestStart& start = test_start();
  if (std::exchange(start.list, list) != list) start.listed = 0;
  if (const live::Writer* own = own_capture()) start.own = capture::Reader(own->parts(), "").counts();
  note_new_children(start);
  std::map<std::string, capture::Counts> running;
  for (const auto& child : start.children) {
    capture::Counts counts;
    try {
      if (read_child(child.first, [&](const capture::Reader& reader) { counts = reader.counts(); }))
        running.emplace(child.first, std::move(counts));
    } catch (const Error&) {
      continue;  // it belongs to an earlier test
    }
  }
  start.children = std::move(running);
}

std::string end_test(const std::string& name) {
  TestStart& start = test_start();
  mark_terminated_workers();
  note_new_children(start);
  std::vector<Run> runs;
  if (const live::Writer* own = own_capture()) {
    capture::Reader reader(own->parts(), "");
    reader.take_as_ended();
    runs.push_back(work_since(reader, start.own, name));
  }
  for (const auto& child : start.children) {
    try {
      read_child(child.first,
                 [&](capture::Reader& reader) { runs.push_back(work_since(reader, child.second, name)); });
    } catch (const Error& error) {
      runs.push_back({.warnings = {{"unreadable_capture", error.what()}}});
    }
  }
  return json_report(analyse(std::move(runs)));
}

}  // namespace tcwatch::interpose
