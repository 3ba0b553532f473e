// Uses the C library's file calls that Python and the shell's tools do not, and prints what it sees.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

void put(const char* path, const char* mode, const char* text) {
  FILE* file = std::fopen(path, mode);
  std::printf("fopen %s %s: %d\n", path, mode, file != nullptr && std::fputs(text, file) >= 0);
  if (file != nullptr) std::fclose(file);
}

void show_listings() {
  glob_t found{};
  glob("*/*", 0, nullptr, &found);
  for (std::size_t i = 0; i < found.gl_pathc; ++i) std::printf("glob %s\n", found.gl_pathv[i]);
  globfree(&found);
  dirent** entries = nullptr;
  const int count = scandir("runs", &entries, nullptr, alphasort);
  for (int i = 0; i < count; ++i) {
    std::printf("scandir %s\n", entries[i]->d_name);
    std::free(entries[i]);
  }
  std::free(entries);
}

void spawn_into(const char* path) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, path, O_WRONLY | O_CREAT, 0644);
  std::string echo = "echo";
  char* words[] = {echo.data(), echo.data(), nullptr};
  pid_t child = 0;
  std::printf("spawn: %d\n", posix_spawnp(&child, "echo", &actions, nullptr, words, environ));
  waitpid(child, nullptr, 0);
  posix_spawn_file_actions_destroy(&actions);
}

}  // namespace

int main() {
  put("model.pt", "a", "appended");
  put("notes.txt", "r+", "N");
  put("notes.txt", "wx", "never");
  put("runs/new.log", "w", "new");
  std::printf("remove: %d\n", std::remove("runs/old.log"));
  std::string pattern = "runs/partXXXXXX.bin";
  close(mkstemps(pattern.data(), 4));
  std::printf("rename: %d\n", std::rename(pattern.c_str(), "runs/whole.bin"));
  FILE* nameless = std::tmpfile();
  std::printf("tmpfile: %d\n", nameless != nullptr && std::fclose(nameless) == 0);
  spawn_into("runs/echo.txt");
  show_listings();
  std::printf("runpath: %d\n", dlopen("libguard_plugin.so", RTLD_NOW) != nullptr);
}
