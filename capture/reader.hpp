// Splits a capture into its records, trusting nothing in it.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "capture/format.hpp"

namespace tcwatch::capture {

struct Record {
  Id id = 0;
  std::uint32_t type = 0;
  std::string_view body;

  // Empty for another type of record. A later release may have added members at the end.
  template <class Body>
  std::optional<Body> as() const {
    if (type != static_cast<std::uint32_t>(Body::kType) || body.size() < kShortest<Body>) return std::nullopt;
    Body value{};
    body.copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
};

// A capture's counters at one moment.
struct Counts {
  struct Entry {
    Id id;
    std::array<char, kBlock - sizeof(RecordHead)> body;
  };
  std::vector<Entry> entries;
  std::uint64_t dropped_records = 0;
};

// A view: the bytes must outlive it.
class Reader {
 public:
  // Throws Error, naming `path`, for bytes that are no capture or are of a newer version.
  Reader(std::string_view bytes, const std::string& path);

  // A capture in several stretches of memory, none of which ends inside a record.
  Reader(std::span<const std::string_view> parts, const std::string& path);

  // Records keep their places, so what a capture has gained is the difference from its earlier counts.
  Counts counts() const;
  void keep_since(const Counts& earlier);

  void take_as_ended() { header_.flags |= kFinished; }

  const Header& header() const { return header_; }
  const std::vector<Record>& records() const { return records_; }
  // False if the file ends early, or a record's size is impossible. The records before that are good.
  bool whole() const { return whole_; }
  // Empty if `id` names no text.
  std::optional<std::string_view> text(Id id) const;
  // Empty if the capture does not say.
  std::string_view process(ProcessKey key) const;

 private:
  Header header_{};
  std::vector<Record> records_;
  std::deque<std::string> differences_;  // the bodies that keep_since made
  bool whole_ = false;
};

}  // namespace tcwatch::capture
