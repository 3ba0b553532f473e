// libFuzzer's entry: reads its input as scan and the shim do. Only an Error may come of it.
#include "base/error.hpp"
#include "sass/choice.hpp"
#include "sass/cubin.hpp"
#include "sass/modules.hpp"
#include "sass/ptx.hpp"
#include "sass/unpack/unpacker.hpp"

namespace {

using namespace tcwatch::sass;

void read_file(std::string_view file) {
  // The sanitizer touches all that is allocated, so a large image would only slow the search.
  constexpr std::uint64_t kLargestWorthUnpacking = 1 << 22;
  Unpacker unpacker;
  for (const auto module : find_modules(file)) {
    const auto images = module_images(module);
    choose_image(images, 90);
    for (const auto& image : images) {
      if (image.unpacked_size > kLargestWorthUnpacking && image.unpacked_size <= kLargestImage) continue;
      const auto bytes = unpacker.unpack(image);
      if (image.kind == ImageKind::ptx) ptx_kernels(bytes);
      if (image.kind != ImageKind::cubin) continue;
      const Cubin cubin(bytes);
      for (const auto& kernel : cubin.kernels()) cubin.code(kernel);
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    read_file({reinterpret_cast<const char*>(data), size});
  } catch (const tcwatch::Error&) {
    return 0;
  }
  return 0;
}
