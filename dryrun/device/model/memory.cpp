#include "dryrun/device/model/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <map>

#include "base/files.hpp"
#include "dryrun/device/model/contents.hpp"
#include "dryrun/device/model/machine.hpp"
#include "dryrun/device/model/work.hpp"
#include "dryrun/device/process.hpp"

namespace tcwatch::dryrun {
namespace {

// A job that is too big for the GPU is warned and goes on, since its report is still of use. The limit ends a
// search for the largest batch.
constexpr std::size_t kOvercommit = 4;

struct Memory {
  std::map<std::uintptr_t, Allocation> allocations;
  std::array<std::size_t, kMaxDevices> in_use{};
};

void add(const void* start, std::size_t size, MemoryKind kind) {
  const auto lock = lock_device();
  global_state<Memory>().allocations[address_of(start)] = {address_of(start), size, kind, current_device()};
}

// Whole pages of a big buffer go back to the system, which reads them as zeros at no cost in memory.
void zero_host(char* start, std::size_t size) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t head = (page - address_of(start) % page) % page;
  const std::size_t pages = size > contents::kLargestValue ? (size - head) / page * page : 0;
  if (pages > 0 && madvise(start + head, pages, MADV_DONTNEED) == 0) {
    std::memset(start, 0, head);
    std::memset(start + head + pages, 0, size - head - pages);
  } else {
    std::memset(start, 0, size);
  }
}

constexpr std::size_t kLongCopy = std::size_t{4} << 20;

void copy_to_host(char* to, std::uintptr_t from, std::size_t size) {
  const std::string known = size <= contents::kLargestValue ? contents::known_bytes(from, size) : "";
  known.copy(to, known.size());
  zero_host(to + known.size(), size - known.size());
}

void copy_on_device(std::uintptr_t to, std::uintptr_t from, std::size_t size) {
  if (const auto pattern = contents::repeated_pattern(from, size)) {
    contents::remember(to, size, *pattern);
    return;
  }
  const std::string known = size <= contents::kLargestValue ? contents::known_bytes(from, size) : "";
  contents::forget(to, size);
  contents::remember(to, known.size(), known);
}

}  // namespace

cudaError_t allocate(void** result, std::size_t size, MemoryKind kind) {
  if (const auto status = start_device(); status != cudaSuccess) return status;
  if (result == nullptr) return cudaErrorInvalidValue;
  *result = nullptr;
  if (size == 0) return cudaSuccess;
  activate_context(current_device());
  const std::size_t charge = kind == MemoryKind::device ? size : 0;
  if (const auto status = charge_memory(current_device(), charge); status != cudaSuccess) return status;
  const int access = Allocation{.kind = kind}.on_device() ? PROT_NONE : PROT_READ | PROT_WRITE;
  void* start = mmap(nullptr, size, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) {
    refuse_once(formatted("this machine refused {} bytes of address space (see `ulimit -v`): {}", size,
                          last_system_error()));
    refund_memory(current_device(), charge);
    return cudaErrorMemoryAllocation;
  }
  add(start, size, kind);
  *result = start;
  return cudaSuccess;
}

cudaError_t register_memory(void* start, std::size_t size) {
  if (start == nullptr || size == 0) return cudaErrorInvalidValue;
  if (allocation_at(address_of(start))) return cudaErrorHostMemoryAlreadyRegistered;
  add(start, size, MemoryKind::registered);
  return cudaSuccess;
}

cudaError_t release(void* start) {
  if (start == nullptr) return start_device();
  const auto lock = lock_device();
  const auto entry = global_state<Memory>().allocations.extract(address_of(start));
  if (entry.empty()) return cudaErrorInvalidValue;
  const Allocation& allocation = entry.mapped();
  contents::forget(allocation.start, allocation.size);
  if (allocation.kind == MemoryKind::device) refund_memory(allocation.device, allocation.size);
  if (allocation.kind != MemoryKind::registered) munmap(start, allocation.size);
  return cudaSuccess;
}

std::optional<Allocation> allocation_at(std::uintptr_t address) {
  const auto lock = lock_device();
  const auto& allocations = global_state<Memory>().allocations;
  const auto next = allocations.upper_bound(address);
  if (next == allocations.begin()) return std::nullopt;
  const Allocation& candidate = std::prev(next)->second;
  return address - candidate.start < candidate.size ? std::optional(candidate) : std::nullopt;
}

bool is_device_address(std::uintptr_t address) {
  const auto allocation = allocation_at(address);
  return allocation && allocation->on_device();
}

cudaError_t charge_memory(int device, std::size_t size) {
  const std::size_t capacity = machine().memory_bytes();
  const auto lock = lock_device();
  std::size_t& in_use = global_state<Memory>().in_use[device];
  if (size > capacity || in_use + size > kOvercommit * capacity) return cudaErrorMemoryAllocation;
  in_use += size;
  if (in_use > capacity) {
    warn_once(
        formatted("the job has allocated more than the {} GiB of a real {}, where it may run out of memory",
                  machine().gpu->memory_gib, machine().gpu->name));
  }
  return cudaSuccess;
}

void refund_memory(int device, std::size_t size) {
  const auto lock = lock_device();
  global_state<Memory>().in_use[device] -= size;
}

std::size_t memory_in_use(int device) {
  const auto lock = lock_device();
  return global_state<Memory>().in_use[device];
}

cudaError_t copy_memory(void* to, const void* from, std::size_t size) {
  if (size == 0) return cudaSuccess;
  if (to == nullptr || from == nullptr) return cudaErrorInvalidValue;
  const bool to_device = is_device_address(address_of(to));
  const bool from_device = is_device_address(address_of(from));
  if (to_device && from_device) {
    copy_on_device(address_of(to), address_of(from), size);
    // It takes as long as a kernel would, and a step's time must not leave it out.
    if (size >= kLongCopy) launch_library_kernel("Memcpy DtoD", nullptr);
  } else if (to_device) {
    contents::remember(address_of(to), size, {static_cast<const char*>(from), size});
  } else if (from_device) {
    copy_to_host(static_cast<char*>(to), address_of(from), size);
  } else {
    std::memmove(to, from, size);
  }
  return cudaSuccess;
}

cudaError_t copy_rows(char* to, std::size_t to_pitch, const char* from, std::size_t from_pitch,
                      std::size_t width, std::size_t height) {
  if (width > to_pitch || width > from_pitch) return cudaErrorInvalidPitchValue;
  if (width * height > contents::kLargestValue && is_device_address(address_of(to))) {
    contents::forget(address_of(to), (height - 1) * to_pitch + width);
    return cudaSuccess;
  }
  cudaError_t status = cudaSuccess;
  for (std::size_t row = 0; row < height && status == cudaSuccess; ++row) {
    status = copy_memory(to + row * to_pitch, from + row * from_pitch, width);
  }
  return status;
}

cudaError_t fill_memory(void* to, std::size_t size, std::string_view pattern) {
  if (size == 0) return cudaSuccess;
  const auto allocation = allocation_at(address_of(to));
  if (!allocation) return cudaErrorInvalidValue;
  if (allocation->on_device()) {
    contents::remember(address_of(to), size, pattern);
  } else {
    for (std::size_t i = 0; i < size; ++i) static_cast<char*>(to)[i] = pattern[i % pattern.size()];
  }
  return cudaSuccess;
}

}  // namespace tcwatch::dryrun
