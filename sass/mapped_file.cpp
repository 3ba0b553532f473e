#include "sass/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/files.hpp"

namespace tcwatch::sass {

MappedFile::MappedFile(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw Error("{}", last_system_error());
  if (!S_ISREG(status.st_mode)) throw Error("not a regular file");
  if (status.st_size == 0) return;
  const auto size = static_cast<std::size_t>(status.st_size);
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) throw Error("{}", last_system_error());
  bytes_ = {static_cast<const char*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::release(std::string_view part) const {
  const auto offset = static_cast<std::size_t>(part.data() - bytes_.data());
  const auto slack = offset % static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  madvise(const_cast<char*>(bytes_.data()) + offset - slack, part.size() + slack, MADV_DONTNEED);
}

}  // namespace tcwatch::sass
