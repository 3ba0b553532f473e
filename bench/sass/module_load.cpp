// What the shim may spend on a library's largest cubin, beside what the driver spends unpacking it.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>

#include "sass/cubin.hpp"
#include "sass/mapped_file.hpp"
#include "sass/modules.hpp"
#include "sass/unpack/unpacker.hpp"

namespace {

using namespace tcwatch::sass;

template <class Work>
void time_best(const char* label, Work work) {
  std::chrono::duration<double, std::milli> best = std::chrono::hours(1);
  std::size_t result = 0;
  for (int round = 0; round < 7; ++round) {
    const auto start = std::chrono::steady_clock::now();
    result = work();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  std::printf("%8.2f ms  %s: %zu\n", best.count(), label, result);
}

void measure(const std::string& path) {
  const MappedFile file(path);
  Image largest;
  for (const auto module : find_modules(file.bytes())) {
    for (const auto& image : module_images(module)) {
      if (image.kind == ImageKind::cubin && image.unpacked_size > largest.unpacked_size) largest = image;
    }
  }
  Unpacker unpacker;
  time_best("unpack, in bytes", [&] { return unpacker.unpack(largest).size(); });
  const auto bytes = unpacker.unpack(largest);
  time_best("copy, in bytes", [&] { return std::string(bytes).rfind('\0') + 1; });
  time_best("list the kernels", [&] { return Cubin(bytes).kernels().size(); });
  time_best("list and read every kernel, in instructions", [&] {
    const Cubin cubin(bytes);
    std::size_t instructions = 0;
    for (const auto& kernel : cubin.kernels())
      instructions += cubin.code(kernel).value_or(KernelCode{}).instructions;
    return instructions;
  });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw tcwatch::Error("usage: bench_module_load LIBRARY");
  measure(argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
