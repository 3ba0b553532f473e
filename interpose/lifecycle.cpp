#include "interpose/lifecycle.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/text.hpp"
#include "capture/host/job.hpp"
#include "capture/host/loader.hpp"
#include "capture/live/session.hpp"
#include "cupti/tracer.hpp"
#include "interpose/devices.hpp"
#include "interpose/own_report.hpp"
#include "interpose/python_start.hpp"
#include "interpose/workers.hpp"

// The linker sends the shim's own calls of __cxa_atexit here, so none of its static objects is ever
// destroyed.
extern "C" int __wrap___cxa_atexit(void (* /*function*/)(void*), void* /*argument*/, void* /*object*/) {
  return 0;
}

// AddressSanitizer refuses to start behind a preloaded library, which might replace malloc. This one does
// not.
extern "C" [[gnu::visibility("default"), gnu::no_sanitize_address]] const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}

namespace tcwatch::interpose {
namespace {

using namespace std::chrono_literals;
using live::guarded;
using live::Recorder;
using live::Session;

constexpr const char* kInjection = "CUDA_INJECTION64_PATH";
constexpr auto kTick = 1s, kFirstReport = 5s, kReportAtLeastEvery = 600s;

struct Output {
  Recorder& recorder;
  OwnReport report{recorder};
  pid_t pid = getpid();
  std::atomic<bool> exiting = false, stuck = false;
};
constinit std::atomic<Output*> latest_output = nullptr;

constinit std::atomic<void (*)(int)> next_exit = nullptr;

// Null in a process that has done no GPU work, such as a child of fork or vfork that sees its parent's.
Output* own_output() {
  Output* output = latest_output;
  return output != nullptr && output->pid == getpid() ? output : nullptr;
}

// A process ends with its last thread, which without the shim would have been one of its own.
void exit_if_last_thread() {
  if (!host::is_last_thread()) return;
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  std::exit(0);
}

void keep_up_to_date(Output& output) {
  std::chrono::seconds next_report = kFirstReport;
  std::size_t copied_length = 0;
  for (auto age = kTick;; age += kTick) {
    std::this_thread::sleep_for(kTick);
    if (output.exiting) return;
    exit_if_last_thread();
    guarded([&] {
      describe_devices(output.recorder);
      cupti::flush(cupti::Flush::finished);
      const std::size_t length = output.recorder.writer().length();
      const bool is_due = age % capture::kCopyEvery == 0s;
      if (is_due) output.recorder.writer().note_alive();
      if (std::exchange(copied_length, length) != length || is_due) output.report.save_capture();
      if (age < next_report) return;
      next_report += std::min(next_report, kReportAtLeastEvery);
      output.report.write_interim();
    });
  }
}

void write_final_report(Output& output) try {
  output.recorder.writer().set_flag(capture::kFinished);
  output.report.write_final();
} catch (const std::bad_alloc&) {
  output.recorder.move_to_output();
  host::say(
      "tcwatch: warning: out of memory for the report. Make it from the capture with `tcwatch report`.\n");
  output.stuck = true;
}

// On other threads, so that nothing can hang the exit: not the driver, not a filesystem, and not a lock of
// ours that a signal handler interrupted.
void finish(bool cuda_is_alive) {
  Output* output = own_output();
  if (output == nullptr || output->stuck) return;
  output->exiting = true;
  const auto ask_cuda = [output] {
    describe_devices(output->recorder);
    cupti::flush(cupti::Flush::forced);
  };
  if (cuda_is_alive && !host::finishes_within(kFlushDeadline, [ask_cuda] { guarded(ask_cuda); })) {
    output->stuck = true;
    Session::get().warn(live::Notice::cupti_error,
                        "CUDA did not answer at exit, so the latest kernel times are missing. "
                        "TCWATCH_TRACE=kernels asks for no timing.");
  }
  if (!host::finishes_within(kReportDeadline,
                             [output] { guarded([output] { write_final_report(*output); }); })) {
    output->stuck = true;
    host::say(
        "tcwatch: warning: the report was not ready in time. Make it from the capture with `tcwatch "
        "report`.\n");
  }
}

// Exit handlers run in reverse order, so this one runs before CUDA's own have torn it down.
void finish_at_exit() {
  on_exit(
      [](int status, void* /*argument*/) {
        if (Output* output = own_output())
          output->recorder.writer().set_ending(capture::Ending::exited, status);
        guarded([] { finish(true); });
      },
      nullptr);
}

// _exit may be called from a signal handler or after vfork, so this neither allocates nor locks.
[[noreturn]] void exit_at_once(int status) {
  if (Output* output = own_output()) {
    output->exiting = true;
    output->recorder.writer().set_ending(capture::Ending::exited, status);
    host::exit_after(kReportDeadline, status);
    output->recorder.move_to_output();
  }
  if (const auto next = next_exit.load()) next(status);
  while (true) syscall(SYS_exit_group, status);
}

void start_output(Recorder& recorder) {
  auto* output = new Output{recorder};
  latest_output = output;
  finish_at_exit();
  host::start_thread([output] { keep_up_to_date(*output); });
}

// Runs in every process of the job, most of which never use CUDA.
[[gnu::constructor]] void on_load(int count, char** arguments) {
  const host::KeepErrno keep;
  host::note_standard_error();
  host::note_start_folder();
  live::use_only_own_regions();
  guarded([&] {
    next_exit = reinterpret_cast<void (*)(int)>(host::next_symbol("_exit"));
    watch_workers();
    offer_python_package();
    // Nsight Compute ends a program in which any other library is offered to the driver.
    const bool under_ncu = !host::variable("NV_COMPUTE_PROFILER_PERFWORKS_DIR").empty();
    if (under_ncu && contains(host::variable(kInjection), "libtcwatch")) host::unset_variable(kInjection);
    const host::Settings settings = host::read_settings();
    if (settings.trace == host::Trace::off) return;
    host::name_job({arguments, static_cast<std::size_t>(count)});
    const std::string shim = host::absolute(host::shim_object().path);
    const auto offer = [&](const char* name) {
      if (host::variable(name).empty()) host::set_variable(name, shim);
    };
    if (settings.trace != host::Trace::calls && !under_ncu) offer(kInjection);
    if (settings.nvtx) offer("NVTX_INJECTION64_PATH");
  });
}

// For the calls that other exit handlers made after ours.
[[gnu::destructor]] void on_unload() {
  guarded([] { finish(false); });
}

}  // namespace

void start_watching(cupti::Caller caller) {
  static constinit std::atomic<bool> started = false;
  const bool first = !started.load(std::memory_order_acquire);
  if (first) Session::on_recording(start_output);
  cupti::start(caller);
  if (first && !started.exchange(true)) finish_at_exit();
}

extern "C" [[gnu::visibility("default")]] void _exit(int status) {
  exit_at_once(status);
}

extern "C" [[gnu::visibility("default")]] void _Exit(int status) noexcept {
  exit_at_once(status);
}

// The driver calls this while it starts. A child that dropped LD_PRELOAD has still inherited the variable.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  guarded([] {
    if (host::global_symbol("InitializeInjection") != nullptr) start_watching(cupti::Caller::driver);
  });
  return 1;
}

}  // namespace tcwatch::interpose
