#include "cupti/kernels.hpp"

#include <bit>

#include "capture/live/session.hpp"

namespace tcwatch::cupti {
namespace {

constexpr std::size_t kMostRememberedKinds = 65536;

// One name can stand for work of any size. Counting by the grid's power of two keeps a rare large launch from
// being estimated by the common small ones.
std::uint64_t size_class(const std::optional<LaunchConfig>& config) {
  return config ? std::bit_width(std::uint64_t{config->grid[0]} * config->grid[1] * config->grid[2]) : 0;
}

}  // namespace

live::Owner current_owner(int device) {
  const live::CallCounter* call = live::this_thread.call;
  return call != nullptr ? live::Owner{call->record->op, call->device}
                         : live::Owner{live::this_thread.around.id, device};
}

live::KernelCounter& Kernels::counter(live::ThreadCounters& counters, live::Owner owner,
                                      const KernelLaunch& launch) {
  const live::Digest of_name = live::digest(launch.name);
  const std::uint64_t which =
      launch.name.empty() ? live::mix(launch.handle, unloads_) : remembered_kind_of(launch, of_name);
  const live::Digest identity = of_name + live::mix(size_class(launch.config), which);
  return counters.kernel(owner, launch.name, identity, [&](live::KernelCounter& added) {
    live::Writer& writer = counters.recorder().writer();
    if (launch.config) writer.append(capture::LaunchConfigRecord{added.record.id, *launch.config});
    if (!launch.name.empty()) return store_code(writer, added, launch);
    name(writer, added, handles_.name_of(launch.handle), launch.handle);
  });
}

unsigned Kernels::kind_of(const KernelLaunch& launch) {
  return modules_.kind_of(launch.device, launch.name, handles_.module_of(launch.handle, launch.device));
}

unsigned Kernels::remembered_kind_of(const KernelLaunch& launch, live::Digest name) {
  struct Known {
    std::uint32_t changes;
    unsigned kind;
  };
  auto& table = host::PerThread<live::DigestTable<Known>>::get();
  const live::Digest key = live::mix(name + launch.device, launch.handle);
  const std::uint32_t changes = changes_;
  Known* known = table.find(key);
  if (known == nullptr && table.size() >= kMostRememberedKinds) table = {};
  if (known == nullptr) return table.insert(key, {changes, kind_of(launch)}).kind;
  if (known->changes != changes) *known = {changes, kind_of(launch)};
  return known->kind;
}

void Kernels::store_code(live::Writer& writer, const live::KernelCounter& counter,
                         const KernelLaunch& launch) {
  if (const live::Id code = modules_.launched(writer, launch.device, launch.name, kind_of(launch)))
    writer.append(capture::KernelCodeRecord{counter.record.id, code});
}

void Kernels::name(live::Writer& writer, live::KernelCounter& counter, std::string_view name,
                   std::uint64_t handle) {
  if (counter.record->name != 0 || name.empty() || std::exchange(counter.named_later, true)) return;
  writer.append(capture::KernelNameRecord{counter.record.id, writer.text(name)});
  store_code(writer, counter, {.name = name, .handle = handle, .device = counter.record->device});
}

void Kernels::load_module(int device, std::uint32_t module, std::string_view cubin) {
  modules_.load(device, module, cubin);
  ++changes_;
}

void Kernels::unload_module(int device, std::uint32_t module) {
  modules_.unload(device, module);
  ++unloads_;
  ++changes_;
}

void Kernels::bind_module(std::uint64_t handle, int device, std::uint32_t module) {
  handles_.bind(handle, device, module);
  ++changes_;
}

}  // namespace tcwatch::cupti
