#include "capture/live/regions.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "base/text.hpp"
#include "capture/format.hpp"
#include "capture/live/session.hpp"
#include "stack/caller.hpp"

namespace tcwatch::live {
namespace {

// A program that never closes a region, or names each one anew, must not fill the memory.
constexpr std::size_t kMostOpenRegions = 1024, kMostRegions = 65536, kLongestRegionName = 1024;

constinit thread_local std::atomic<const Region*> own_region = nullptr;
constinit std::atomic<bool> refusing = false;

struct RegionStack;

struct RegionTable {
  std::mutex mutex;
  std::map<std::pair<const Region*, std::string>, Region> regions;
  std::vector<const RegionStack*> leaders;  // the threads in a region, with the one to follow last
};

constinit std::atomic<RegionTable*> region_table = nullptr;

// A forked child starts its own, since the thread that held its parent's lock is gone.
RegionTable& table() {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    region_table = new RegionTable;
    pthread_atfork(nullptr, nullptr, [] { region_table = new RegionTable; });
  });
  return *region_table;
}

// Null past the limits. A region inside another of its name is that one.
const Region* region_in(const Region* parent, const std::string& name) {
  std::size_t depth = 0;
  for (const Region* outer = parent; outer != nullptr; outer = outer->parent, ++depth) {
    if (outer->name == name) return parent;
  }
  std::unique_lock lock(table().mutex);
  auto& regions = table().regions;
  if (const auto known = regions.find({parent, name}); known != regions.end()) return &known->second;
  if (refusing || regions.size() >= kMostRegions || depth >= capture::kDeepestRegion) return nullptr;
  const Region* added = &regions.emplace(std::pair(parent, name), Region{parent, name}).first->second;
  lock.unlock();
  if (const auto tell = on_new_region.load()) tell();
  return added;
}

struct RegionStack {
  struct Entry {
    const void* domain;
    std::string name;
    const Region* region;
  };
  std::vector<Entry> entries;
  const Region* innermost = nullptr;  // under the table's lock
  // Autograd's regions lie within those of the thread that it works for.
  const bool follows = stack::on_autograd_thread();
  const bool is_main = syscall(SYS_gettid) == getpid();

  RegionStack() = default;
  RegionStack(const RegionStack&) = delete;
  RegionStack& operator=(const RegionStack&) = delete;
  ~RegionStack() {
    entries.clear();
    guarded([&] { publish(); });
  }

  // Finds the regions of the entries from `first` on.
  void nest(std::size_t first) {
    for (std::size_t i = first; i < entries.size(); ++i) {
      const Region* parent = i > 0 ? entries[i - 1].region : follows ? shared_region.load() : nullptr;
      const Region* region = entries[i].name.empty() ? parent : region_in(parent, entries[i].name);
      entries[i].region = region != nullptr ? region : parent;
      if (region != nullptr || entries[i].name.empty()) continue;
      Session::get().warn(
          Notice::too_many_regions,
          "The job has too many regions, or nests them too deeply, so later ones were not told "
          "apart. Give each step the same name.");
    }
  }

  void publish() {
    const Region* region = entries.empty() ? nullptr : entries.back().region;
    own_region = region;
    if (follows) {
      region_of_thread = region != nullptr ? &own_region : &shared_region;
      return;
    }
    if (region != nullptr) region_of_thread = &own_region;
    if (region == innermost) return;

    const std::lock_guard lock(table().mutex);
    innermost = region;
    auto& leaders = table().leaders;
    std::erase(leaders, this);
    const bool after_main = !leaders.empty() && leaders.back()->is_main;
    if (region != nullptr) leaders.insert(leaders.end() - static_cast<int>(after_main), this);
    shared_region = leaders.empty() ? nullptr : leaders.back()->innermost;
  }
};

}  // namespace

void open_region(const void* domain, std::string_view name) {
  RegionStack& stack = host::PerThread<RegionStack>::get();
  if (stack.entries.size() >= kMostOpenRegions) stack.entries.erase(stack.entries.begin());
  stack.entries.push_back({domain, shortened(name, kLongestRegionName), nullptr});
  stack.nest(stack.entries.size() - 1);
  stack.publish();
}

void close_region(const void* domain, std::string_view name) {
  RegionStack* stack = host::PerThread<RegionStack>::existing();
  if (stack == nullptr) return;
  const std::string wanted = shortened(name, kLongestRegionName);
  auto& entries = stack->entries;
  const auto last = std::find_if(entries.rbegin(), entries.rend(), [&](const RegionStack::Entry& entry) {
    return entry.domain == domain && (wanted.empty() || entry.name == wanted);
  });
  if (last == entries.rend()) return;
  const auto next = entries.erase(std::prev(last.base()));
  stack->nest(next - entries.begin());
  stack->publish();
}

void replace_regions(const void* domain, const std::vector<std::string_view>& names) {
  RegionStack& stack = host::PerThread<RegionStack>::get();
  std::erase_if(stack.entries, [&](const RegionStack::Entry& entry) { return entry.domain == domain; });
  stack.nest(0);
  stack.publish();
  for (const std::string_view name : names) open_region(domain, name);
}

void use_only_own_regions() {
  region_of_thread = &own_region;
}

void refuse_new_regions() {
  refusing = true;
}

}  // namespace tcwatch::live
