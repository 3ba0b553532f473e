#include "capture/live/writer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <new>

#include "base/files.hpp"
#include "base/system.hpp"
#include "capture/live/counter.hpp"

namespace tcwatch::live {
namespace {

using namespace capture;

// A multiple of every page size, and room for any record.
constexpr std::size_t kSmallestSegment = std::size_t{64} * 1024;
constexpr std::size_t kLargestSegment = std::size_t{1024} * 1024;
static_assert(record_bytes(kLongestText) <= kSmallestSegment);

void write_head(char* at, RecordType type, std::size_t body_size) {
  const RecordHead head{static_cast<std::uint32_t>(type), static_cast<std::uint32_t>(body_size)};
  std::memcpy(at, &head, sizeof head);
}

// Word by word, as other threads are counting.
void copy_words(std::string_view from, char* to) {
  for (std::size_t i = 0; i < from.size(); i += 8) {
    const std::uint64_t word = load(*reinterpret_cast<const std::uint64_t*>(&from[i]));
    std::memcpy(to + i, &word, sizeof word);
  }
}

}  // namespace

Writer::Writer(std::string live_path) : file_(std::move(live_path)) {
  add_segment();
  first_ = &segments_.front();
  header_ = new (first_->bytes.data())
      Header{.version = kFirstVersion, .length = kBlock, .start_time_ns = now_ns(), .current = 1};
  std::ranges::copy(kMagic, header_->magic.begin());
  note_alive();
}

void Writer::add_segment() {
  const std::size_t size = std::clamp(capacity_, kSmallestSegment, kLargestSegment);
  void* memory = file_.extend(size);
  if (memory == nullptr)
    memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  Segment* last = segments_.empty() ? nullptr : &segments_.back();
  const Segment& added = segments_.emplace_back(std::span(static_cast<char*>(memory), size));
  if (last != nullptr) last->next = &added;
  capacity_ += size;
}

// Segments are not adjacent in memory, so a record that would straddle two follows padding.
char* Writer::reserve(std::size_t size) {
  const std::size_t room = capacity_ - length();
  char* end = std::to_address(segments_.back().bytes.end());
  if (size <= room) return end - room;
  if (room > 0) write_head(end - room, RecordType::padding, room - sizeof(RecordHead));
  __atomic_store_n(&header_->length, capacity_, __ATOMIC_RELEASE);
  add_segment();
  return segments_.back().bytes.data();
}

Stored<char> Writer::put(RecordType type, std::string_view body) {
  char* at = reserve(record_bytes(body.size()));
  const std::size_t offset = length();
  write_head(at, type, body.size());
  std::ranges::copy(body, at + sizeof(RecordHead));
  __atomic_store_n(&header_->length, offset + record_bytes(body.size()), __ATOMIC_RELEASE);
  return {static_cast<Id>(offset / kBlock), at + sizeof(RecordHead)};
}

Id Writer::text(std::string_view text) {
  if (text.empty()) return 0;
  const Digest key = digest(text);
  const std::lock_guard lock(mutex_);
  const Id* known = texts_.find(key);
  return known != nullptr ? *known
                          : texts_.insert(key, put(RecordType::text, text.substr(0, kLongestText)).id);
}

void Writer::property(Topic topic, std::string_view key, std::string_view value) {
  const PropertyRecord record{static_cast<std::uint32_t>(topic), text(key), text(value)};
  const std::lock_guard lock(mutex_);
  if (properties_.insert(digest_of(record)).second) {
    put(PropertyRecord::kType, {reinterpret_cast<const char*>(&record), sizeof record});
  }
}

void Writer::set_flag(Flag flag, bool on) {
  const std::lock_guard lock(mutex_);
  store(header_->flags, on ? header_->flags | flag : header_->flags & ~flag);
}

void Writer::use_latest_version() {
  store(header_->version, kVersion);
}

void Writer::count_dropped(std::uint64_t records) {
  add_shared(header_->dropped_records, records);
}

void Writer::note_alive() {
  store(header_->alive_time_ns, now_ns());
}

void Writer::set_ending(Ending ending, int status) {
  note_alive();
  store(header_->status, static_cast<std::uint8_t>(status));
  __atomic_store(&header_->ending, &ending, __ATOMIC_RELEASE);
}

std::size_t Writer::length() const {
  return __atomic_load_n(&header_->length, __ATOMIC_ACQUIRE);
}

void Writer::visit(std::size_t size, auto take) const {
  for (const Segment* segment = first_; size > 0; segment = segment->next) {
    const std::span part = segment->bytes.first(std::min(size, segment->bytes.size()));
    take(std::string_view(part.data(), part.size()));
    size -= part.size();
  }
}

bool Writer::write_to(int descriptor) const {
  const std::uint64_t size = length();
  bool written = true;
  std::array<char, 2048> buffer{};  // small, since a signal handler's stack may be
  visit(size, [&](std::string_view part) {
    for (std::size_t at = 0; written && at < part.size(); at += buffer.size()) {
      const std::string_view piece = part.substr(at, buffer.size());
      copy_words(piece, buffer.data());
      written = write_all(descriptor, {buffer.data(), piece.size()});
    }
  });
  return written && pwrite(descriptor, &size, sizeof size, offsetof(Header, length)) == sizeof size;
}

std::vector<std::string_view> Writer::parts() const {
  std::vector<std::string_view> all;
  visit(length(), [&](std::string_view part) { all.push_back(part); });
  return all;
}

std::string Writer::snapshot() const {
  const std::uint64_t size = length();
  std::string bytes(size, '\0');
  std::size_t done = 0;
  visit(size, [&](std::string_view part) {
    copy_words(part, &bytes[done]);
    done += part.size();
  });
  std::memcpy(&bytes[offsetof(Header, length)], &size, sizeof size);
  // A copy is soon out of date, unless the process is at its end.
  bytes[offsetof(Header, current)] = static_cast<char>(bytes[offsetof(Header, ending)] != 0);
  return bytes;
}

void add_weighted(Writer& writer, Stored<WeightedRecord>& weighted, WeightedRecord measured,
                  std::uint64_t window_weight) {
  if (window_weight == 1) return;
  if (weighted.id == 0) weighted = writer.append(WeightedRecord{.subject = measured.subject});
  add(weighted->amount, measured.amount * (window_weight - 1));
  add(weighted->time_ns, measured.time_ns * (window_weight - 1));
}

}  // namespace tcwatch::live
