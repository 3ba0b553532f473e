// Keeps the shim's I/O and threads from changing the job's errno, signals or output.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <functional>
#include <string_view>

namespace tcwatch::host {

class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

// While one lives, the thread cannot be cancelled, and ThreadSanitizer ignores it: that sees the shim's calls
// of memcpy and malloc but not its atomics, and would report false races. It also keeps errno.
class Isolated {
 public:
  Isolated();
  Isolated(const Isolated&) = delete;
  Isolated& operator=(const Isolated&) = delete;
  ~Isolated();

 private:
  KeepErrno errno_;
  int cancel_state_ = 0;
};

// While one lives, this thread's writes cannot end the process by SIGPIPE or SIGXFSZ.
class HarmlessIo {
 public:
  HarmlessIo();
  HarmlessIo(const HarmlessIo&) = delete;
  HarmlessIo& operator=(const HarmlessIo&) = delete;
  ~HarmlessIo();

 private:
  Isolated isolated_;
  sigset_t mask_{}, pending_{};
};

// To be called at start-up. `say` writes only while descriptor 2 is the file that it was then, since the job
// may have given the number to a data file or a socket.
void note_standard_error();
void say(std::string_view text);

// The thread takes none of the host's signals. `work` must not throw. False if no thread can be had.
bool start_thread(std::function<void()> work);

// Whether all other threads have ended, the main one by pthread_exit.
bool is_last_thread();

// Runs `work` on such a thread, and abandons it if it takes longer than `limit`.
bool finishes_within(std::chrono::milliseconds limit, std::function<void()> work);

// Ends the process with `status` after `limit`, whatever its threads are waiting for. Safe in a signal
// handler.
void exit_after(std::chrono::seconds limit, int status);

// This thread's own T, made on first use and destroyed with the thread. Unlike a thread_local T it costs
// other threads only a pointer, and outlives the destructors that may still call a hook.
template <class T>
class PerThread {
 public:
  static T& get() { return mine_ != nullptr ? *mine_ : create(); }
  static T* existing() { return mine_; }

 private:
  [[gnu::noinline]] static T& create() {
    pthread_once(&once_, [] { has_key_ = pthread_key_create(&key_, destroy) == 0; });
    mine_ = new T();
    if (has_key_) pthread_setspecific(key_, mine_);
    return *mine_;
  }
  static void destroy(void* value) {
    mine_ = nullptr;
    delete static_cast<T*>(value);
  }

  static inline constinit thread_local T* mine_ = nullptr;
  static inline constinit pthread_once_t once_ = PTHREAD_ONCE_INIT;
  static inline constinit pthread_key_t key_{};
  static inline constinit bool has_key_ = false;
};

}  // namespace tcwatch::host
