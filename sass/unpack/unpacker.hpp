// Decompression. It is a library of its own, since the shim gets plain cubins and links no zstd.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "sass/fatbin.hpp"

struct ZSTD_DCtx_s;

namespace tcwatch::sass {

// Over twenty times the largest image in PyTorch, cuBLAS and cuDNN.
constexpr std::uint64_t kLargestImage = std::uint64_t{1} << 30;

// For one thread. It reuses its buffer, so bytes are valid until the next call.
class Unpacker {
 public:
  // The image's cubin or PTX. Throws Error if it is corrupt or larger than kLargestImage.
  std::string_view unpack(const Image& image);

 private:
  struct FreeContext {
    void operator()(ZSTD_DCtx_s* context) const;
  };
  std::size_t unpack_zstd(const Image& image);
  std::size_t unpack_lz4(const Image& image);

  std::unique_ptr<ZSTD_DCtx_s, FreeContext> zstd_;
  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_ = 0;
};

}  // namespace tcwatch::sass
