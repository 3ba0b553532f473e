// The layers of an InputStream: a file, and the decoders stacked on it.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace tcwatch {

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // The first bytes. Call it before the first read.
  std::string_view head();

  // Fills the buffer, except at the end.
  std::size_t read(char* buffer, std::size_t size);

  // Discards the first bytes, such as a byte-order mark.
  void drop(std::size_t count) { head_.erase(0, count); }

 private:
  // Gives at least one byte, or 0 at the end.
  virtual std::size_t produce(char* buffer, std::size_t size) = 0;
  std::size_t fill(char* buffer, std::size_t size);

  std::string head_;
  std::size_t head_taken_ = 0;
  bool has_head_ = false;
  bool ended_ = false;
};

// Sets `ended_early` if the data is cut off or damaged, and throws Error on a gzip bomb.
std::unique_ptr<ByteSource> gunzipped(std::unique_ptr<ByteSource> packed, std::string path,
                                      bool& ended_early);

// What PowerShell's `>` writes.
std::unique_ptr<ByteSource> utf16_as_utf8(std::unique_ptr<ByteSource> text);

}  // namespace tcwatch
