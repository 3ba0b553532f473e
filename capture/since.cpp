// What a capture has gained since an earlier moment.

#include <algorithm>
#include <bit>
#include <cstring>

#include "capture/reader.hpp"

namespace tcwatch::capture {
namespace {

bool is_counter(const Record& record) {
  using enum RecordType;
  const auto type = static_cast<RecordType>(record.type);
  return type == calls || type == launches || type == untimed || type == pooled_work;
}

// The record that it adds to, which all but a few name first.
Id subject_of(const Record& record) {
  const auto type = static_cast<RecordType>(record.type);
  Id first = 0;
  if (type >= RecordType::calls && type != RecordType::untimed)
    record.body.copy(reinterpret_cast<char*>(&first), sizeof first);
  return first;
}

template <class Body, class... Counter>
void subtract(std::string& bytes, const Record& before, Counter Body::*... counters) {
  const auto old = before.as<Body>();
  if (!old) return;
  Body body = *Record{before.id, before.type, bytes}.as<Body>();
  ((body.*counters -= std::min(body.*counters, (*old).*counters)), ...);
  if constexpr (std::is_same_v<Body, PooledWorkRecord>) {
    body.multiply_adds = std::bit_cast<std::uint64_t>(std::bit_cast<double>(body.multiply_adds) -
                                                      std::bit_cast<double>(old->multiply_adds));
  }
  bytes.assign(reinterpret_cast<const char*>(&body), sizeof body);
}

std::string difference(const Record& now, const Record& before) {
  using C = CallsRecord;
  using L = LaunchesRecord;
  std::string bytes(now.body);
  subtract<C>(bytes, before, &C::calls, &C::failed, &C::captured, &C::unwatched, &C::unheard);
  subtract<L>(bytes, before, &L::launches, &L::timed_launches, &L::time_ns, &L::later_launches,
              &L::replayed_calls);
  subtract<UntimedRecord>(bytes, before, &UntimedRecord::launches);
  subtract<PooledWorkRecord>(bytes, before);
  return bytes;
}

}  // namespace

Counts Reader::counts() const {
  Counts counts{.dropped_records = header_.dropped_records};
  counts.entries.reserve(std::ranges::count_if(records_, is_counter));
  for (const Record& record : records_) {
    if (is_counter(record))
      record.body.copy(counts.entries.emplace_back(record.id).body.data(), sizeof Counts::Entry::body);
  }
  return counts;
}

void Reader::keep_since(const Counts& earlier) {
  if (records_.empty()) return;
  std::vector<bool> idle(records_.back().id + 1);
  const auto is_idle = [&](Id id) { return id < idle.size() && idle[id]; };
  const auto mark = [&](Id id, bool value) {
    idle[id < idle.size() ? id : 0] = value && id != 0 && id < idle.size();
  };
  auto known = earlier.entries.begin();
  for (Record& record : records_) {
    if (known != earlier.entries.end() && known->id == record.id) {
      const Record before{
          record.id, record.type,
          std::string_view(known->body.data(), known->body.size()).substr(0, record.body.size())};
      ++known;
      mark(record.id, before.body == record.body);
      if (is_idle(record.id)) continue;
      record.body = differences_.emplace_back(difference(record, before));
    }
    if (const auto caller = record.as<CallerRecord>()) mark(caller->site, is_idle(caller->counters));
  }
  std::erase_if(records_,
                [&](const Record& record) { return is_idle(record.id) || is_idle(subject_of(record)); });
  header_.dropped_records -= std::min(header_.dropped_records, earlier.dropped_records);
}

}  // namespace tcwatch::capture
