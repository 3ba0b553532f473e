#include "sass/fatbin.hpp"

#include <algorithm>

#include "sass/bytes.hpp"
#include "sass/cubin.hpp"
#include "sass/ptx.hpp"

namespace tcwatch::sass {
namespace {

constexpr std::string_view kFatbinMagic = "\x50\xed\x55\xba";
constexpr std::string_view kWrapperMagic = "\xb1\x43\x62\x46";

struct Wrapper {
  std::uint32_t magic, version;
  const void* fatbin;
};

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version, header_size;
  std::uint64_t body_size;
};

struct EntryHeader {
  std::uint16_t kind, version;
  std::uint32_t header_size;
  std::uint64_t padded_size;
  std::uint32_t compressed_size, options_offset, code_version, sm, name_offset, name_size;
  std::uint64_t flags, reserved, unpacked_size;
};

constexpr std::uint16_t kPtxEntry = 1;
constexpr std::uint16_t kCubinEntry = 2;
constexpr std::uint64_t kLz4 = 0x2000;
constexpr std::uint64_t kZstd = 0x8000;
constexpr std::uint64_t kArchitectureSpecific = 0x100000;
constexpr std::uint64_t kFamilySpecific = 0x200000;

Image image_of(const EntryHeader& header, std::string_view payload) {
  if (header.sm > UINT16_MAX) throw Error("corrupt: a fatbin entry for sm_{}", header.sm);
  Image image{.architecture = {static_cast<std::uint16_t>(header.sm)},
              .stored = payload,
              .unpacked_size = payload.size()};
  if (header.kind == kPtxEntry) image.kind = ImageKind::ptx;
  if (header.kind == kCubinEntry) image.kind = ImageKind::cubin;
  if ((header.flags & kFamilySpecific) != 0) image.architecture.suffix = 'f';
  if ((header.flags & kArchitectureSpecific) != 0) image.architecture.suffix = 'a';
  if ((header.flags & (kLz4 | kZstd)) != 0) {
    image.compression = (header.flags & kZstd) != 0 ? Compression::zstd : Compression::lz4;
    image.stored = slice(payload, 0, header.compressed_size, "a compressed fatbin entry");
    image.unpacked_size = header.unpacked_size;
  }
  return image;
}

std::vector<Image> fatbin_images(std::string_view bytes) {
  const auto fatbin = take_fatbin(bytes);
  auto rest = fatbin.substr(load<FatbinHeader>(fatbin, 0, "a fatbin's header").header_size);
  std::vector<Image> images;
  while (!rest.empty()) {
    const auto header = load<EntryHeader>(rest, 0, "the header of a fatbin entry");
    if (header.header_size < sizeof header) throw Error("corrupt: the header of a fatbin entry is too short");
    const auto payload = slice(rest, header.header_size, header.padded_size, "a fatbin entry");
    images.push_back(image_of(header, payload));
    rest.remove_prefix(header.header_size + payload.size());
  }
  return images;
}

template <class Record>
Record record_at(const char* address) {
  Record record;
  std::memcpy(&record, address, sizeof record);
  return record;
}

// The two tables come last in what NVIDIA's tools write.
std::size_t cubin_size_at(const char* start) {
  const auto header = record_at<Elf64_Ehdr>(start);
  const std::uint64_t sections =
      header.e_shnum != 0 ? header.e_shnum : record_at<Elf64_Shdr>(start + header.e_shoff).sh_size;
  return std::max(header.e_shoff + sections * header.e_shentsize,
                  header.e_phoff + std::uint64_t{header.e_phnum} * header.e_phentsize);
}

}  // namespace

bool is_fatbin(std::string_view bytes) {
  return bytes.starts_with(kFatbinMagic);
}

std::string_view take_fatbin(std::string_view& bytes) {
  if (!is_fatbin(bytes)) throw Error("corrupt: a fatbin does not begin with its magic number");
  const auto header = load<FatbinHeader>(bytes, 0, "a fatbin's header");
  if (header.version != 1) throw Error("a fatbin of version {}; only version 1 is supported", header.version);
  if (header.header_size < sizeof header) throw Error("corrupt: a fatbin's header is too short");
  const auto body = slice(bytes, header.header_size, header.body_size, "a fatbin");
  const auto fatbin = bytes.substr(0, header.header_size + body.size());
  bytes.remove_prefix(fatbin.size());
  return fatbin;
}

std::vector<Image> module_images(std::string_view module) {
  if (is_fatbin(module)) return fatbin_images(module);
  Image image{.stored = module, .unpacked_size = module.size()};
  if (is_cubin(module)) {
    image.kind = ImageKind::cubin;
    image.architecture = Cubin(module).architecture();
  } else if (const auto target = ptx_target(module)) {
    image.kind = ImageKind::ptx;
    image.architecture = *target;
  } else {
    throw Error("not a fatbin, a cubin or PTX");
  }
  return {image};
}

std::string_view module_at(const void* address) {
  const auto* start = static_cast<const char*>(address);
  // No magic number holds a zero byte, so this never reads past a short text.
  const std::string_view magic(start, strnlen(start, kFatbinMagic.size()));
  if (magic == kWrapperMagic) return module_at(record_at<Wrapper>(start).fatbin);
  if (is_elf(magic)) return {start, cubin_size_at(start)};
  if (!is_fatbin(magic)) return start;
  const auto header = record_at<FatbinHeader>(start);
  return {start, header.header_size + header.body_size};
}

}  // namespace tcwatch::sass
