#include "capture/reader.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"

namespace tcwatch::capture {
namespace {

Header checked_header(std::string_view bytes, const std::string& path) {
  if (!bytes.starts_with(kMagic)) throw Error("{} is not a tcwatch capture", path);
  if (bytes.size() < kBlock) throw Error("{} is a capture that ends inside its header", path);
  Header header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.version > kVersion) {
    throw Error("{} is a capture of version {}, and this tcwatch reads up to version {}: upgrade tcwatch",
                path, header.version, kVersion);
  }
  if (header.version == 0 || header.length < kBlock) throw Error("{} has a damaged capture header", path);
  return header;
}

}  // namespace

Reader::Reader(std::string_view bytes, const std::string& path) : Reader(std::span(&bytes, 1), path) {}

Reader::Reader(std::span<const std::string_view> parts, const std::string& path)
    : header_(checked_header(parts.front(), path)) {
  const std::uint64_t length = std::min<std::uint64_t>(header_.length, std::uint64_t{UINT32_MAX} * kBlock);
  std::size_t offset = kBlock, size = 0;
  for (const std::string_view part : parts) size += part.size();
  records_.reserve(size / kBlock);
  for (const std::string_view& part : parts) {
    std::string_view rest = part.substr(&part == parts.data() ? kBlock : 0, length - offset);
    while (rest.size() >= kBlock) {
      RecordHead head{};
      std::memcpy(&head, rest.data(), sizeof head);
      if (head.size == 0 || record_bytes(head.size) > rest.size()) return;
      records_.push_back({static_cast<Id>(offset / kBlock), head.type, rest.substr(sizeof head, head.size)});
      offset += record_bytes(head.size);
      rest.remove_prefix(record_bytes(head.size));
    }
  }
  whole_ = offset == header_.length;
}

std::optional<std::string_view> Reader::text(Id id) const {
  if (id == 0) return "";
  const auto found = std::lower_bound(records_.begin(), records_.end(), id,
                                      [](const Record& record, Id wanted) { return record.id < wanted; });
  const bool is_text = found != records_.end() && found->id == id &&
                       found->type == static_cast<std::uint32_t>(RecordType::text);
  return is_text && found->body.size() <= kLongestText ? std::optional(found->body) : std::nullopt;
}

std::string_view Reader::process(ProcessKey key) const {
  for (const Record& record : records_) {
    const auto property = record.as<PropertyRecord>();
    const bool of_process = property && property->topic == static_cast<std::uint32_t>(Topic::process);
    if (of_process && text(property->key) == name_of(key)) return text(property->value).value_or("");
  }
  return "";
}

}  // namespace tcwatch::capture
