#include "report/import/stream/input_stream.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/huge_pages.hpp"
#include "report/import/stream/byte_source.hpp"

namespace tcwatch {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
constexpr std::string_view kUtf16LittleMark = "\xff\xfe";
constexpr std::string_view kUtf16BigMark = "\xfe\xff";

class File : public ByteSource {
 public:
  File(std::string path, std::function<void(std::size_t)> on_read)
      : path_(std::move(path)),
        on_read_(std::move(on_read)),
        file_(path_ == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                           : open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!file_) fail();
  }

  bool can_be_reopened() const {
    struct stat status{};
    return path_ != "-" && fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode);
  }

 private:
  [[noreturn]] void fail() const { throw Error("cannot read {}: {}", path_, last_system_error()); }

  std::size_t produce(char* buffer, std::size_t size) override {
    ssize_t got = 0;
    while ((got = ::read(file_.get(), buffer, size)) < 0) {
      if (errno != EINTR) fail();
    }
    if (on_read_) on_read_(got);
    return got;
  }

  std::string path_;
  std::function<void(std::size_t)> on_read_;
  Descriptor file_;
};

}  // namespace

InputStream::InputStream(std::string path, std::function<void(std::size_t)> on_read)
    : path_(std::move(path)) {
  auto file = std::make_unique<File>(path_, std::move(on_read));
  plain_file_ = file->can_be_reopened();
  source_ = std::move(file);
  if (head().starts_with(kGzipMagic)) {
    source_ = gunzipped(std::move(source_), path_, ended_early_);
    plain_file_ = false;
  }
  if (head().starts_with(kUtf16BigMark) || head().starts_with(kUtf16LittleMark)) {
    source_ = utf16_as_utf8(std::move(source_));
    plain_file_ = false;
  }
  if (head().starts_with(kUtf8Mark)) {
    source_->drop(kUtf8Mark.size());
    plain_file_ = false;
  }
}

InputStream::~InputStream() = default;

std::string_view InputStream::head() const {
  return source_->head();
}

std::size_t InputStream::read(char* buffer, std::size_t size) {
  return source_->read(buffer, size);
}

std::string InputStream::read_up_to(std::size_t limit) {
  std::string content;
  if (struct stat status{}; plain_file_ && stat(path_.c_str(), &status) == 0)
    reserve_huge_pages(content, std::min<std::size_t>(status.st_size, limit));
  std::array<char, std::size_t{64} << 10> block;  // NOLINT(*-member-init): it is filled before it is read
  while (const std::size_t got = read(block.data(), std::min(block.size(), limit - content.size())))
    content.append(block.data(), got);
  return content;
}

std::string InputStream::read_all(std::size_t limit) {
  std::string content = read_up_to(limit + 1);
  if (content.size() > limit)
    throw Error("{} holds more than {} MiB, the limit for its kind of input", path_, limit >> 20);
  return content;
}

}  // namespace tcwatch
