#include "dryrun/device/model/contents.hpp"

#include <algorithm>
#include <map>

#include "dryrun/device/process.hpp"

namespace tcwatch::dryrun::contents {
namespace {

constexpr std::size_t kBudget = std::size_t{256} << 20;
// Control flow depends on small values, so they are kept even when the budget is spent.
constexpr std::size_t kAlwaysKept = 4096;
constexpr std::size_t kLongestElement = 16;

struct Value {
  std::size_t size;
  std::string pattern;

  std::string bytes(std::size_t offset, std::size_t count) const {
    std::string result;
    result.reserve(count);
    for (offset %= pattern.size(); result.size() < count; offset = 0) {
      result.append(pattern, offset, count - result.size());
    }
    return result;
  }

  Value part(std::size_t offset, std::size_t count) const {
    return {count, bytes(offset, std::min(count, pattern.size()))};
  }
};

class Values {
 public:
  using Position = std::map<std::uintptr_t, Value>::iterator;

  Position end() { return by_address_.end(); }
  std::size_t kept_bytes() const { return kept_bytes_; }

  Position first_ending_after(std::uintptr_t address) {
    const auto next = by_address_.upper_bound(address);
    if (next == by_address_.begin()) return next;
    const auto previous = std::prev(next);
    return previous->first + previous->second.size > address ? previous : next;
  }

  Position holding(std::uintptr_t address) {
    const auto found = first_ending_after(address);
    return found != end() && found->first <= address ? found : end();
  }

  void add(std::uintptr_t address, Value value) {
    kept_bytes_ += value.pattern.size();
    by_address_.emplace(address, std::move(value));
  }

  Value take(Position position) {
    kept_bytes_ -= position->second.pattern.size();
    return std::move(by_address_.extract(position).mapped());
  }

 private:
  std::map<std::uintptr_t, Value> by_address_;
  std::size_t kept_bytes_ = 0;
};

}  // namespace

void remember(std::uintptr_t address, std::size_t size, std::string_view pattern) {
  if (size == 0) return;
  const auto lock = lock_device();
  auto& values = global_state<Values>();
  forget(address, size);
  const std::size_t room = values.kept_bytes() < kBudget ? kLargestValue : kAlwaysKept;
  if (!inside_operator && !pattern.empty() && pattern.size() <= room)
    values.add(address, {size, std::string(pattern)});
}

void forget(std::uintptr_t address, std::size_t size) {
  const auto lock = lock_device();
  auto& values = global_state<Values>();
  const std::uintptr_t end = address + size;
  for (auto at = values.first_ending_after(address); size > 0 && at != values.end() && at->first < end;
       at = values.first_ending_after(address)) {
    const std::uintptr_t start = at->first;
    const Value value = values.take(at);
    if (start < address) values.add(start, value.part(0, address - start));
    if (start + value.size > end) values.add(end, value.part(end - start, start + value.size - end));
  }
}

std::string known_bytes(std::uintptr_t address, std::size_t size) {
  const auto lock = lock_device();
  auto& values = global_state<Values>();
  std::string bytes;
  for (auto at = values.first_ending_after(address); at != values.end() && at->first < address + size; ++at) {
    const std::uintptr_t start = std::max(address, at->first), offset = start - at->first;
    bytes.resize(start - address);
    bytes += at->second.bytes(offset, std::min(size - bytes.size(), at->second.size - offset));
  }
  return bytes;
}

std::optional<std::string> repeated_pattern(std::uintptr_t address, std::size_t size) {
  const auto lock = lock_device();
  auto& values = global_state<Values>();
  const auto found = values.holding(address);
  if (found == values.end()) return "";
  const auto& [start, value] = *found;
  if (value.pattern.size() > kLongestElement || address + size > start + value.size) return std::nullopt;
  return value.part(address - start, size).pattern;
}

}  // namespace tcwatch::dryrun::contents
