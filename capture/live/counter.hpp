// Counters that live in the capture, where another thread may be copying them.
#pragma once

#include <cstdint>

namespace tcwatch::live {

template <class Number>
Number load(const Number& counter) {
  return __atomic_load_n(&counter, __ATOMIC_RELAXED);
}

template <class Number>
void store(Number& counter, Number value) {
  __atomic_store_n(&counter, value, __ATOMIC_RELAXED);
}

// For a counter with one writer, which needs no locked instruction.
inline void add(std::uint64_t& counter, std::uint64_t amount = 1) {
  store(counter, load(counter) + amount);
}

inline void add_shared(std::uint64_t& counter, std::uint64_t amount = 1) {
  __atomic_fetch_add(&counter, amount, __ATOMIC_RELAXED);
}

}  // namespace tcwatch::live
