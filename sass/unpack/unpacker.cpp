#include "sass/unpack/unpacker.hpp"

#include <lz4.h>
#include <zstd.h>

#include "base/error.hpp"

namespace tcwatch::sass {

void Unpacker::FreeContext::operator()(ZSTD_DCtx_s* context) const {
  ZSTD_freeDCtx(context);
}

std::size_t Unpacker::unpack_zstd(const Image& image) {
  if (!zstd_) zstd_.reset(ZSTD_createDCtx());
  if (!zstd_) throw std::bad_alloc();
  const auto size = ZSTD_decompressDCtx(zstd_.get(), buffer_.get(), image.unpacked_size, image.stored.data(),
                                        image.stored.size());
  if (ZSTD_isError(size) != 0) throw Error("corrupt zstd data: {}", ZSTD_getErrorName(size));
  return size;
}

std::size_t Unpacker::unpack_lz4(const Image& image) {
  const int size =
      LZ4_decompress_safe(image.stored.data(), buffer_.get(), static_cast<int>(image.stored.size()),
                          static_cast<int>(image.unpacked_size));
  if (size < 0) throw Error("corrupt LZ4 data");
  return static_cast<std::size_t>(size);
}

std::string_view Unpacker::unpack(const Image& image) {
  if (const auto size = std::max(image.unpacked_size, image.stored.size()); size > kLargestImage) {
    throw Error("oversized: an image of {} bytes; the limit is {} GiB", size, kLargestImage >> 30);
  }
  if (image.compression == Compression::none) return image.stored;
  if (image.unpacked_size > capacity_ || !buffer_) {
    buffer_.reset();
    // Left uninitialised, so a false size costs address space and no memory.
    buffer_ = std::make_unique_for_overwrite<char[]>(image.unpacked_size);
    capacity_ = image.unpacked_size;
  }
  const auto size = image.compression == Compression::zstd ? unpack_zstd(image) : unpack_lz4(image);
  if (size != image.unpacked_size) {
    throw Error("corrupt: an image unpacks to {} bytes, not the {} that it states", size,
                image.unpacked_size);
  }
  return {buffer_.get(), size};
}

}  // namespace tcwatch::sass
