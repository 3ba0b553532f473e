// A native program that calls the probe. The tests find the expected lines by their comments.
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

extern "C" void probe();
extern "C" int probe_quietly(int samples);

namespace model {

volatile int steps = 0;

template <class Value>
[[gnu::noinline]] Value step(Value value) {
  probe();  // in step
  steps = 1;
  return value;
}

void* sample_often(void* /*unused*/) {
  if (probe_quietly(3000) != 3000) _exit(4);
  return nullptr;
}

// Other threads are sampling, so one of them is likely to hold the sampler's lock at each fork.
int fork_among_threads() {
  pthread_t threads[3];
  for (auto& thread : threads) pthread_create(&thread, nullptr, sample_often, nullptr);
  int failures = 0;
  for (int i = 0; i < 20; ++i) {
    if (fork() == 0) _exit(probe_quietly(1) == 1 ? 0 : 5);
    int status = 0;
    wait(&status);
    failures += static_cast<int>(status != 0);
  }
  for (const auto thread : threads) pthread_join(thread, nullptr);
  return failures;
}

sem_t constructing, sampled;

// The plugin's constructor holds the loader's lock until this thread has taken its first sample.
void sample_during_dlopen(char* plugin) {
  sem_init(&constructing, 0, 0);
  sem_init(&sampled, 0, 0);
  pthread_t loader{};
  pthread_create(
      &loader, nullptr, [](void* path) { return dlopen(static_cast<char*>(path), RTLD_NOW); }, plugin);
  sem_wait(&constructing);
  probe();  // during dlopen
  sem_post(&sampled);
  pthread_join(loader, nullptr);
}

}  // namespace model

extern "C" [[gnu::visibility("default")]] void wait_for_sample() {
  sem_post(&model::constructing);
  sem_wait(&model::sampled);
}

int main(int argc, char** argv) {
  if (argc == 2 && std::strcmp(argv[1], "fork") == 0) return model::fork_among_threads();
  if (argc == 2) model::sample_during_dlopen(argv[1]);
  if (argc == 1) model::step(argc);
  return 0;
}
