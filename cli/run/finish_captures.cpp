#include "cli/run/finish_captures.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "capture/host/job.hpp"
#include "capture/host/labels.hpp"
#include "capture/latest.hpp"
#include "capture/live/writer.hpp"
#include "cli/run/process_tree.hpp"
#include "dryrun/guard/overlay/paths.hpp"
#include "report/import/capture/read_capture.hpp"

namespace tcwatch::cli {
namespace {

using capture::ProcessKey;
using std::filesystem::path;

// With `deep`, those of its subfolders too.
std::vector<path> capture_files(const std::string& folder, bool deep) {
  std::vector<path> found;
  std::error_code unreadable;
  for (std::filesystem::recursive_directory_iterator next(folder, unreadable), end; next != end;
       next.increment(unreadable)) {
    if (!deep) next.disable_recursion_pending();
    if (next->path().extension() == ".tcw") found.push_back(next->path());
  }
  return found;
}

bool was_copied(const std::string& live_bytes) try {
  const std::string copy(capture::Reader(live_bytes, "").process(ProcessKey::path));
  return capture::Reader(read_file(copy, SIZE_MAX), copy).whole();
} catch (const Error&) {
  return false;
}

pid_t pid_of(const capture::Reader& capture) {
  return static_cast<pid_t>(parse_integer(capture.process(ProcessKey::pid)).value_or(0));
}

bool is_of_ended_process(const capture::Reader& capture, const RunFiles& files) {
  return capture.process(ProcessKey::run_id) == files.run_id && !is_running(pid_of(capture));
}

// False if neither folder can be written.
bool save_capture(const RunFiles& files, const std::string& name, const std::string& bytes) {
  for (const std::string& folder : {files.captures, files.live}) {
    try {
      if (folder.empty()) continue;
      replace_file(path(folder) / name, bytes);
      return true;
    } catch (const Error&) {
      continue;  // the report cannot be written there either, and says why
    }
  }
  return false;
}

// For the processes that could not write a capture in their output folder, or whose capture was damaged.
void save_uncopied(const RunFiles& files, const std::string& folder) {
  for (const path& live_file : capture_files(folder, false)) {
    const std::string name = live_file.filename();
    if (!name.starts_with(live::kLivePrefix) || guard::type_of(live_file) != S_IFREG) continue;
    try {
      const std::string bytes = read_file(live_file, SIZE_MAX);
      const bool ours = folder == files.live || is_of_ended_process(capture::Reader(bytes, name), files);
      if (ours && !was_copied(bytes) && save_capture(files, name.substr(live::kLivePrefix.size()), bytes))
        unlink(live_file.c_str());
    } catch (const Error&) {
      continue;  // its process has just saved and removed it
    }
  }
}

capture::Ending stored_ending(const Exit& exit) {
  return exit.signal != 0 ? capture::Ending::killed : capture::Ending::exited;
}

std::uint8_t stored_status(const Exit& exit) {
  return exit.signal != 0 ? exit.signal : exit.code;
}

// Returns whether it is the command's own.
bool finish_capture(const path& file, const RunEnd& end, const RunFiles& files) try {
  bool is_command = false;
  capture::finalize(file, [&](const capture::Reader& capture, capture::Header& header) {
    const pid_t pid = pid_of(capture);
    is_command = pid == end.command && capture.process(ProcessKey::run_id) == files.run_id &&
                 capture.process(ProcessKey::host) == host_name();
    // Other launches may share the folder and the id, and a process may outlive the command.
    const bool ours = path(capture.process(ProcessKey::live_path)).parent_path() == files.live;
    if (!files.dry_run && !is_command && (!ours || is_running(pid))) return false;
    if (header.ending == capture::Ending::unknown) header.alive_time_ns = now_ns();
    if (end.stopped) {
      if (!end.ended_before.contains(file)) header.stopped = 1;
      // A live run has lost its last kernel times, but a dry run has none.
      if (files.dry_run && header.current != 0) header.flags |= capture::kFinished;
    } else if (is_command) {
      header.ending = stored_ending(end.ending);
      header.status = stored_status(end.ending);
    }
    return true;
  });
  return is_command;
} catch (const Error&) {
  return false;  // reading it says what is wrong
}

}  // namespace

bool finish_captures(const RunEnd& end, const RunFiles& files, const std::set<std::string>& skipped) {
  save_uncopied(files, files.live);
  // Only root's command can become another user, whose live files lie beside the run's folder.
  if (geteuid() == 0) save_uncopied(files, path(files.live).parent_path());
  bool command_has_capture = false;
  for (const std::string& folder : {files.captures, files.live}) {
    for (const path& file : capture_files(folder, files.dry_run)) {
      if (skipped.contains(file) || file.filename().native().starts_with('.')) continue;
      command_has_capture |= finish_capture(file, end, files);
    }
  }
  return command_has_capture;
}

CommandCapture::CommandCapture(const std::string& folder, const RunFiles& files, pid_t command)
    : path_(path(folder) / host::capture_name(command)) {
  writer_.process(ProcessKey::run_id, files.run_id);
  writer_.process(ProcessKey::host, host_name());
  writer_.process(ProcessKey::pid, std::to_string(command));
  std::vector<std::string> told_by_the_shim;
  for (const auto& [key, value] : host::read_labels(told_by_the_shim))
    writer_.property(capture::Topic::label, key, value);
  writer_.set_flag(capture::kDryRun, files.dry_run);
  std::error_code reported_by_the_report;
  std::filesystem::create_directories(folder, reported_by_the_report);
  std::filesystem::remove(path(folder) / kReportName, reported_by_the_report);
  refresh();
}

void CommandCapture::refresh() try {
  writer_.note_alive();
  replace_file(path_, writer_.snapshot());
} catch (const Error&) {
  return;  // the report cannot be written there either, and says why
}

std::optional<Run> CommandCapture::finish(const Exit& exit, bool keep) {
  if (!keep) {
    unlink(path_.c_str());
    return std::nullopt;
  }
  writer_.set_flag(capture::kFinished);
  writer_.set_ending(stored_ending(exit), stored_status(exit));
  refresh();
  return read_capture(writer_.snapshot(), path_);
}

}  // namespace tcwatch::cli
