// Finds a repeated call's counter by any digest that decides its operation.
#pragma once

#include <utility>
#include <vector>

#include "capture/format.hpp"
#include "capture/live/digest.hpp"

namespace tcwatch::live {

struct CallCounter;

// Holds all that a repeated call needs, since with thousands of shapes each further object is a cache miss.
struct alignas(32) Shortcut {
  Digest key = 0;
  CallCounter* counter = nullptr;
  capture::CallsRecord* record = nullptr;
  std::uint32_t unsampled = 0;  // calls to come before the counter's sampler is asked again
  bool heard = false;           // as in the counter
};

class Shortcuts {
 public:
  bool empty() const { return used_ == 0; }
  // Valid until the next `add`.
  Shortcut* find(Digest key) {
    Shortcut& slot = slots_[position(key)];
    return slot.counter != nullptr ? &slot : nullptr;
  }

  void add(const Shortcut& shortcut) {
    if (8 * used_ >= 5 * slots_.size()) make_room();
    Shortcut& slot = slots_[position(shortcut.key)];
    used_ += slot.counter == nullptr ? 1 : 0;
    slot = shortcut;
  }

 private:
  // Several shortcuts can lead to one operation, so the cap on operations does not bound them.
  static constexpr std::size_t kMostSlots = std::size_t{1} << 17;

  std::size_t position(Digest key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t i = key & mask;
    while (slots_[i].key != key && slots_[i].counter != nullptr) i = (i + 1) & mask;
    return i;
  }

  // At the largest size it starts afresh.
  void make_room() {
    const bool grows = slots_.size() < kMostSlots;
    const auto before = std::exchange(slots_, std::vector<Shortcut>(grows ? 2 * slots_.size() : kMostSlots));
    if (!grows) used_ = 0;
    for (const Shortcut& slot : before) {
      if (grows && slot.counter != nullptr) slots_[position(slot.key)] = slot;
    }
  }

  std::vector<Shortcut> slots_ = std::vector<Shortcut>(64);
  std::size_t used_ = 0;
};

}  // namespace tcwatch::live
