// Appends records to a capture through a shared mapping, so that whatever was stored survives any kill.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "capture/format.hpp"
#include "capture/live/digest.hpp"
#include "capture/live/live_file.hpp"

namespace tcwatch::live {

using capture::Id;

// A record in place. It stays at this address for the life of the process.
template <class Body>
struct Stored {
  Id id = 0;
  Body* body = nullptr;
  Body* operator->() const { return body; }
};

// Thread-safe. Without a live file, or once that cannot grow, it carries on in memory.
class Writer {
 public:
  explicit Writer(std::string live_path = "");

  template <class Body>
  Stored<Body> append(const Body& body) {
    static_assert(std::has_unique_object_representations_v<Body>);
    const std::lock_guard lock(mutex_);
    const Stored<char> stored = put(Body::kType, {reinterpret_cast<const char*>(&body), sizeof body});
    return {stored.id, reinterpret_cast<Body*>(stored.body)};
  }
  // Each text, and each property, is stored once.
  Id text(std::string_view text);
  void property(capture::Topic topic, std::string_view key, std::string_view value);
  void process(capture::ProcessKey key, std::string_view value) {
    property(capture::Topic::process, name_of(key), value);
  }

  void set_flag(capture::Flag flag, bool on = true);
  void use_latest_version();
  void count_dropped(std::uint64_t records);
  // Both are safe in a signal handler.
  void note_alive();
  void set_ending(capture::Ending ending, int status);

  std::size_t length() const;
  std::string snapshot() const;
  // The capture in place, where other threads may go on counting.
  std::vector<std::string_view> parts() const;
  // Writes it from memory, since the live file may be gone or short. Safe in a signal handler.
  bool write_to(int descriptor) const;
  const LiveFile& file() const { return file_; }

 private:
  // A list that only grows, so that it can be read without the lock.
  struct Segment {
    std::span<char> bytes;
    std::atomic<const Segment*> next = nullptr;
  };

  // Each part of the first `size` bytes.
  void visit(std::size_t size, auto take) const;
  Stored<char> put(capture::RecordType type, std::string_view body);
  char* reserve(std::size_t size);
  void add_segment();

  LiveFile file_;
  capture::Header* header_ = nullptr;

  mutable std::mutex mutex_;
  std::deque<Segment> segments_;
  const Segment* first_ = nullptr;
  std::size_t capacity_ = 0;
  DigestTable<Id> texts_;
  std::unordered_set<Digest> properties_;
};

// Adds a measurement once for each event outside its window that it stands for.
void add_weighted(Writer& writer, Stored<capture::WeightedRecord>& weighted, capture::WeightedRecord measured,
                  std::uint64_t window_weight);

}  // namespace tcwatch::live
