// The regions that are open: those of `tcwatch.region`, and NVTX ranges. They exist before any GPU work does.
#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

namespace tcwatch::live {

// One name inside one parent. Never changed or freed.
struct Region {
  const Region* parent;
  std::string name;
};

// A thread that opens no region, such as autograd's, works for one that does.
inline constinit std::atomic<const Region*> shared_region = nullptr;
inline constinit thread_local const std::atomic<const Region*>* region_of_thread = &shared_region;

// For regions that change with no call of the shim, as when coroutines take turns.
using RegionHook = void (*)();
inline constinit std::atomic<RegionHook> update_regions = nullptr;
// Called for each region that is opened for the first time.
inline constinit std::atomic<RegionHook> on_new_region = nullptr;

// The innermost, or null.
inline const Region* current_region() {
  if (const RegionHook update = update_regions.load(std::memory_order_acquire)) [[unlikely]]
    update();
  return region_of_thread->load(std::memory_order_acquire);
}

// `domain` keeps apart the stacks that one thread may have. An empty name only takes its place in the stack.
void open_region(const void* domain, std::string_view name);
// Closes the domain's innermost region of this name, or of any name if it is empty.
void close_region(const void* domain, std::string_view name = {});

// Closes the domain's regions, and opens these, outermost first.
void replace_regions(const void* domain, const std::vector<std::string_view>& names);

// For the main thread, which works for no other.
void use_only_own_regions();

// From now on, work in a region that is new counts as its parent's.
void refuse_new_regions();

}  // namespace tcwatch::live
