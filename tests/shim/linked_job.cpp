// A program that is linked to the stand-in GPU: linked_job SCENARIO [ARGUMENT...]
#include <cublas_v2.h>
#include <cuda.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "tests/standin/standin.hpp"

namespace {

using Arguments = std::vector<std::string>;

cublasHandle_t handle = nullptr;

void start_gpu() {
  cublasCreate(&handle);
  standin_load(STANDIN_FOLDER "/kernels.cubin");
  standin_script([](const StandinCall* /*call*/) {
    standin_launch("alpha", 100, 0);
    return 0;
  });
}

void gemm(int m) {
  void* data = reinterpret_cast<void*>(0x10000);
  cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, 512, 512, data, data, CUDA_R_16F, m, data, CUDA_R_16F,
               512, data, data, CUDA_R_16F, m, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

void gemms(int count, int m) {
  for (int i = 0; i < count; ++i) gemm(m);
}

void in_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(work, i);
  for (std::thread& thread : threads) thread.join();
}

// threads WAVES THREADS CALLS: each thread has a device, a shape of its own, and one that all share.
void threads(const Arguments& arguments) {
  start_gpu();
  for (int wave = 0; wave < std::stoi(arguments[0]); ++wave) {
    in_threads(std::stoi(arguments[1]), [&](int index) {
      standin_set_device(index % 2);
      for (int i = 0; i < std::stoi(arguments[2]); ++i) {
        gemm(i % 2 == 0 ? 4096 : 512 + 8 * index);
        standin_launch("delta", 10, 0);
      }
    });
  }
}

// ThreadSanitizer stops if a forked child's thread is given the stack, and so the id, of one of its parent's.
void pass_over_inherited_stacks() {
  pthread_attr_t attributes;
  std::size_t size = 0;
  pthread_getattr_default_np(&attributes);
  pthread_attr_getstacksize(&attributes, &size);
  pthread_attr_setstacksize(&attributes, 2 * size);
  pthread_setattr_default_np(&attributes);
}

// forks CHILDREN busy|quiet: they are forked while another thread records, or after it has.
void forks(const Arguments& arguments) {
  start_gpu();
  gemm(512);
  std::thread busy(gemms, 2000, 512);
  if (arguments[1] == "quiet") {
    busy.join();
    usleep(200'000);
  }
  for (int i = 0; i < std::stoi(arguments[0]); ++i) {
    if (fork() == 0) {
      pass_over_inherited_stacks();
      gemms(7, 1024);
      std::exit(0);
    }
  }
  if (busy.joinable()) busy.join();
  for (int status = 0; wait(&status) > 0;) {
    if (status != 0) std::exit(1);
  }
}

// ends HOW: makes 10 calls first.
void ends(const Arguments& arguments) {
  const std::string& how = arguments[0];
  if (how == "late_calls") std::atexit([] { gemms(5, 1024); });
  start_gpu();
  gemms(10, 512);
  if (how == "busy_threads") {
    for (int i = 0; i < 4; ++i) std::thread(gemms, INT32_MAX, 1024).detach();
    usleep(20'000);
  }
  if (how == "cancelled_thread") {
    standin_script([](const StandinCall* /*call*/) { return pause(); });
    std::thread waiting(gemm, 1024);
    usleep(20'000);
    pthread_cancel(waiting.native_handle());
    waiting.join();
  }
  if (how == "abort") std::abort();
  if (how == "kill") std::raise(SIGKILL);
  if (how == "_exit") _exit(3);
  if (how == "exec") execlp("true", "true", nullptr);
  std::exit(3);
}

// until_killed FILE: keeps the number of calls that have returned in FILE, and meets new shapes all the time.
void until_killed(const Arguments& arguments) {
  const int file = open(arguments[0].c_str(), O_RDWR);
  auto* returned =
      static_cast<std::atomic<std::uint64_t>*>(mmap(nullptr, 8, PROT_WRITE, MAP_SHARED, file, 0));
  start_gpu();
  in_threads(2, [&](int /*index*/) {
    for (int i = 0;; ++i, ++*returned) gemm(512 + i / 3 % 300);
  });
}

// shapes DISTINCT CALLS
void shapes(const Arguments& arguments) {
  start_gpu();
  for (int i = 0; i < std::stoi(arguments[1]); ++i) gemm(512 + 8 * (i % std::stoi(arguments[0])));
}

std::vector<int> open_descriptors() {
  std::vector<int> open;
  for (int descriptor = 0; descriptor < 256; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) >= 0) open.push_back(descriptor);
  }
  return open;
}

std::vector<std::pair<sighandler_t, int>> signal_settings() {
  std::vector<std::pair<sighandler_t, int>> settings;
  sigset_t blocked;
  pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
  for (int signal = 1; signal < 32; ++signal) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    settings.emplace_back(action.sa_handler, sigismember(&blocked, signal));
  }
  return settings;
}

// Prints what the calls left changed.
void traces(const Arguments& /*arguments*/) {
  const auto descriptors = open_descriptors();
  const auto signals = signal_settings();
  cublasCreate(&handle);
  errno = EDOM;
  for (int i = 0; i < 500; ++i) gemm(512 + i);
  std::printf("errno %s\n", errno == EDOM ? "kept" : "changed");
  std::printf("descriptors %s\n", descriptors == open_descriptors() ? "kept" : "changed");
  std::printf("signals %s\n", signals == signal_settings() ? "kept" : "changed");
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string, void (*)(const Arguments&)> scenarios{
      {"threads", threads},           {"forks", forks},   {"ends", ends},
      {"until_killed", until_killed}, {"shapes", shapes}, {"traces", traces}};
  scenarios.at(words[1])({words + 2, words + count});
}
