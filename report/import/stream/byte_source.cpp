#include "report/import/stream/byte_source.hpp"

#include <zlib.h>

#include <iconv.h>
#include <algorithm>
#include <cstdint>
#include <new>

#include "base/error.hpp"

namespace tcwatch {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{64} << 10;

// Traces shrink 13 to 30 times, and gzip reaches 1,030 times on filler.
constexpr std::uint64_t kMaxExpansion = 500;
constexpr std::uint64_t kHarmlessBytes = std::uint64_t{64} << 20;

class Gunzip : public ByteSource {
 public:
  Gunzip(std::unique_ptr<ByteSource> packed, std::string path, bool& ended_early)
      : packed_(std::move(packed)), path_(std::move(path)), ended_early_(ended_early) {
    constexpr int kGzipHeader = 16;
    if (inflateInit2(&stream_, kGzipHeader + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Gunzip(const Gunzip&) = delete;
  ~Gunzip() override { inflateEnd(&stream_); }

 private:
  std::size_t produce(char* buffer, std::size_t size) override {
    const auto room = static_cast<uInt>(std::min(size, 16 * kBlockBytes));
    stream_.next_out = reinterpret_cast<Bytef*>(buffer);
    stream_.avail_out = room;
    while (stream_.avail_out == room && !finished_) step();
    const std::size_t produced = room - stream_.avail_out;
    unpacked_bytes_ += produced;
    if (unpacked_bytes_ > kHarmlessBytes &&
        unpacked_bytes_ > kMaxExpansion * (packed_bytes_ - stream_.avail_in)) {
      throw Error(
          "{} unpacks to more than {} times its size, which no recording does. "
          "If you trust it, unpack it with gunzip first",
          path_, kMaxExpansion);
    }
    return produced;
  }

  void step() {
    if (stream_.avail_in == 0) {
      stream_.next_in = reinterpret_cast<Bytef*>(block_.data());
      stream_.avail_in = static_cast<uInt>(packed_->read(block_.data(), block_.size()));
      packed_bytes_ += stream_.avail_in;
    }
    // Another member may follow, as after `cat a.gz b.gz`. Anything else there is padding.
    constexpr Bytef kFirstMagicByte = 0x1f;
    if (between_members_ && (stream_.avail_in == 0 || *stream_.next_in != kFirstMagicByte)) {
      finished_ = true;
      return;
    }
    const int status = inflate(&stream_, Z_NO_FLUSH);
    between_members_ = status == Z_STREAM_END;
    if (between_members_) {
      inflateReset(&stream_);
    } else if (status != Z_OK) {
      finished_ = ended_early_ = true;
    }
  }

  std::unique_ptr<ByteSource> packed_;
  std::string path_;
  bool& ended_early_;
  z_stream stream_{};
  std::string block_ = std::string(kBlockBytes, '\0');
  std::uint64_t packed_bytes_ = 0;
  std::uint64_t unpacked_bytes_ = 0;
  bool between_members_ = false;
  bool finished_ = false;
};

class Utf16 : public ByteSource {
 public:
  explicit Utf16(std::unique_ptr<ByteSource> text) : text_(std::move(text)) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) throw Error("this system cannot convert UTF-16");
  }
  Utf16(const Utf16&) = delete;
  ~Utf16() override { iconv_close(converter_); }

 private:
  std::size_t produce(char* buffer, std::size_t size) override {
    while (converted_.empty()) {
      const std::size_t kept = unread_.size();
      unread_.resize(kBlockBytes);
      unread_.resize(kept + text_->read(&unread_[kept], kBlockBytes - kept));
      if (unread_.size() == kept) return 0;
      converted_.resize(2 * kBlockBytes);
      char *from = unread_.data(), *to = converted_.data();
      std::size_t left = unread_.size(), room = converted_.size();
      // Half of a surrogate pair on its own is dropped.
      for (; iconv(converter_, &from, &left, &to, &room) == SIZE_MAX && errno == EILSEQ; left -= 2) from += 2;
      unread_.erase(0, unread_.size() - left);
      converted_.resize(converted_.size() - room);
    }
    const std::size_t given = converted_.copy(buffer, size);
    converted_.erase(0, given);
    return given;
  }

  std::unique_ptr<ByteSource> text_;
  iconv_t converter_ = iconv_open("UTF-8", "UTF-16");
  std::string unread_, converted_;
};

}  // namespace

std::string_view ByteSource::head() {
  if (!has_head_) {
    has_head_ = true;
    head_.resize(kBlockBytes);
    head_.resize(fill(head_.data(), head_.size()));
  }
  return head_;
}

std::size_t ByteSource::read(char* buffer, std::size_t size) {
  const std::size_t from_head = head_.copy(buffer, size, head_taken_);
  head_taken_ += from_head;
  return from_head + fill(buffer + from_head, size - from_head);
}

std::size_t ByteSource::fill(char* buffer, std::size_t size) {
  std::size_t filled = 0;
  while (filled < size && !ended_) {
    const std::size_t got = produce(buffer + filled, size - filled);
    ended_ = got == 0;
    filled += got;
  }
  return filled;
}

std::unique_ptr<ByteSource> gunzipped(std::unique_ptr<ByteSource> packed, std::string path,
                                      bool& ended_early) {
  return std::make_unique<Gunzip>(std::move(packed), std::move(path), ended_early);
}

std::unique_ptr<ByteSource> utf16_as_utf8(std::unique_ptr<ByteSource> text) {
  return std::make_unique<Utf16>(std::move(text));
}

}  // namespace tcwatch
