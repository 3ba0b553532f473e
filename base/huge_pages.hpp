#pragma once

#include <sys/mman.h>

#include <memory>

namespace tcwatch {

// `reserve`, with a request for huge pages: faulting in small ones is a quarter of reading a large report.
template <class Container>
void reserve_huge_pages(Container& container, std::size_t size) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  container.reserve(size);
  void* start = container.data();
  std::size_t bytes = size * sizeof(typename Container::value_type);
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace tcwatch
