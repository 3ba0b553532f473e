#include "capture/live/session.hpp"

#include <fcntl.h>

#include <filesystem>
#include <memory>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "capture/host/job.hpp"
#include "capture/host/labels.hpp"
#include "capture/host/loader.hpp"
#include "capture/shared_folder.hpp"

namespace tcwatch::live {
namespace {

constinit std::atomic<Session*> current = nullptr;
constinit std::atomic<void (*)(Recorder&)> start_recording = nullptr;
constinit std::atomic<bool> watching_forks = false;

struct ReleaseAtThreadExit {
  ReleaseAtThreadExit() = default;
  ReleaseAtThreadExit(const ReleaseAtThreadExit&) = delete;
  ReleaseAtThreadExit& operator=(const ReleaseAtThreadExit&) = delete;
  ~ReleaseAtThreadExit() {
    guarded([] {
      if (ThreadCounters* counters = std::exchange(this_thread.counters, nullptr))
        counters->recorder().release_counters(counters);
    });
  }
};

std::string made_folder(const std::string& output) {
  std::error_code reported_by_the_write;
  std::filesystem::create_directories(output, reported_by_the_write);
  return capture::own_folder(output);
}

}  // namespace

Session::Session()
    : settings_(host::read_settings()), dry_run_(host::global_symbol("tcwatchNullDeviceGpu") != nullptr) {
  labels_ = host::read_labels(settings_.complaints);
  if (!settings_.complaints.empty()) warn(Notice::bad_variable, join(settings_.complaints, " "));
}

// Takes no lock: the constructor needs the loader's, and a caller may hold that.
Session& Session::get() {
  Session* session = current;
  if (session != nullptr) return *session;
  if (!watching_forks.exchange(true)) pthread_atfork(nullptr, nullptr, after_fork);
  std::unique_ptr<Session> made(new Session());
  return current.compare_exchange_strong(session, made.get()) ? *made.release() : *session;
}

Session* Session::existing() {
  return current;
}

// The parent's locks may be held by threads that no longer exist, and its mappings are the parent's capture.
void Session::after_fork() {
  current = nullptr;
  this_thread.counters = nullptr;
  this_thread.call = nullptr;
}

void Session::on_recording(void (*start)(Recorder&)) {
  start_recording = start;
}

Recorder* Session::open_capture() {
  // Tells readers that work is missing, and takes no space.
  struct EmptyUnlessWritten {
    std::string path;
    ~EmptyUnlessWritten() {
      const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    }
  } const capture{formatted("{}/{}", made_folder(settings_.output), host::capture_name(getpid()))};
  auto* made = new Recorder(capture.path, dry_run_);
  for (const auto& [key, value] : labels_) made->writer().property(capture::Topic::label, key, value);
  save(capture.path, made->writer().snapshot());
  if (const std::string list(host::variable(kCaptureListVariable)); !list.empty()) {
    const host::HarmlessIo harmless;
    write_all(Descriptor(open(list.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)).get(), capture.path + '\0');
  }
  return made;
}

Recorder& Session::recorder() {
  if (Recorder* open = recorder_) return *open;
  std::unique_lock lock(mutex_);
  if (Recorder* open = recorder_) return *open;
  // One attempt, or every call would leave another file.
  if (std::exchange(opening_tried_, true)) {
    enabled_ = false;
    throw std::bad_alloc();
  }
  Recorder* made = open_capture();
  recorder_ = made;
  const auto waiting = std::exchange(waiting_, {});
  lock.unlock();
  for (const auto& action : waiting) action(*made);
  if (const auto start = start_recording.load()) start(*made);
  return *made;
}

void Session::when_recording(std::function<void(Recorder&)> action) {
  std::unique_lock lock(mutex_);
  if (recorder_ == nullptr) return waiting_.push_back(std::move(action));
  lock.unlock();
  action(*recorder_);
}

void Session::warn(Notice notice, std::string message) {
  if (warned_[notice].exchange(true)) return;
  when_recording([this, notice, message = std::move(message)](Recorder& recorder) {
    recorder.writer().property(capture::Topic::warning, name_of(notice), message);
    print(notice, message);
  });
}

void Session::print(Notice notice, std::string_view message) {
  const bool in_the_report_suffices = notice >= Notice::no_cupti;
  if ((settings_.quiet && in_the_report_suffices) || printed_[notice].exchange(true)) return;
  host::say(formatted("tcwatch: warning: {}\n", printable(message)));
}

bool Session::save(const std::string& path, std::string_view content) try {
  const host::HarmlessIo harmless;
  if (!path.starts_with(made_folder(settings_.output) + '/'))
    throw Error("cannot write {}: its folder is no longer this user's own", path);
  replace_file(path, content);
  return true;
} catch (const Error& error) {
  print(Notice::output_failed,
        formatted("{}. The job is not affected. Set TCWATCH_OUTPUT to a writable folder with free space.",
                  error.what()));
  return false;
}

ThreadCounters& acquire_thread_counters() {
  host::PerThread<ReleaseAtThreadExit>::get();
  this_thread.counters = Session::get().recorder().acquire_counters();
  return *this_thread.counters;
}

void report_internal_error(const std::exception& error) noexcept {
  static constinit std::atomic<bool> said = false;
  const Session* session = Session::existing();
  if (Recorder* recorder = session != nullptr ? session->existing_recorder() : nullptr)
    recorder->writer().set_flag(capture::kLostWork);
  try {
    const std::string message = formatted(
        "some GPU work was not recorded ({}). The job is not affected; TCWATCH_TRACE=off turns recording "
        "off.",
        dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what());
    if (!said) Session::get().print(Notice::internal_error, message);  // even if there will be no capture
    said = true;
    Session::get().warn(Notice::internal_error, message);
  } catch (const std::exception&) {
    if (!said.exchange(true)) host::say("tcwatch: warning: out of memory; some GPU work was not recorded.\n");
  }
}

}  // namespace tcwatch::live
