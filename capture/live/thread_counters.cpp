#include "capture/live/thread_counters.hpp"
#include "capture/live/counter.hpp"
#include "capture/live/pools.hpp"
#include "capture/live/session.hpp"

namespace tcwatch::live {

using namespace capture;

constexpr std::size_t kFewOps = 512;

CallCounter& ThreadCounters::add_call(Digest key, const void* route, std::string_view api, const Call& call,
                                      Id framework_operator, const Region* region) {
  if (const auto op = recorder_.op(api, call, framework_operator))
    return add_counter(key, *op, call.device, false, region);
  const Digest of_pool = in(region, call_key(route, pool_of(call)));
  if (CallCounter* known = calls_.find(of_pool)) return *known;
  if (const auto op = recorder_.pool(api, call)) return add_counter(of_pool, *op, call.device, true, region);
  const Digest of_rest = in(region, call_key(route, without_shape(call)));
  if (CallCounter* known = calls_.find(of_rest)) return *known;
  return add_counter(of_rest, recorder_.shapeless_pool(api, call), call.device, true, region);
}

CallCounter& ThreadCounters::add_counter(Digest key, Id op, int device, bool pooled, const Region* region) {
  const std::uint64_t crowding = calls_.size() / kFewOps;
  shortest_sample_gap_ = 1 + 4 * crowding * crowding;
  Writer& writer = recorder_.writer();
  const auto record = writer.append(CallsRecord{.op = op});
  recorder_.annotations().place(record.id, region);
  return calls_.insert(key, {.record = record,
                             .device = device,
                             .pooled_work = pooled ? writer.append(PooledWorkRecord{.op = op}).body : nullptr,
                             .region = region});
}

void ThreadCounters::add_shortcut(Digest key, CallCounter& counter) {
  key = in(counter.region, key);
  shortcuts_.add({key, &counter, counter.record.body});
  if (!counter.moved) scattered_.push_back(key);
  if (scattered_.size() >= kFewOps) gather_records();
}

// Records are made between those of their operations. Side by side they take a sixth of the pages, and
// thousands of them stay within reach of the TLB.
void ThreadCounters::gather_records() {
  for (const Digest key : std::exchange(scattered_, {})) {
    Shortcut* shortcut = shortcuts_.find(key);
    if (shortcut == nullptr || recorder_.out_of_room()) continue;
    Stored<CallsRecord>& record = shortcut->counter->record;
    if (!std::exchange(shortcut->counter->moved, true))
      record.body = recorder_.writer().append(CallsRecord{.op = record->op, .earlier = record.id}).body;
    shortcut->record = record.body;
  }
}

KernelCounter& ThreadCounters::add_kernel(Digest key, Owner owner, std::string_view name, bool pooled,
                                          const Region* region) {
  recorder_.note_device(owner.device);
  Writer& writer = recorder_.writer();
  const auto record = writer.append(LaunchesRecord{owner.op, writer.text(name), owner.device, pooled});
  recorder_.annotations().place(record.id, region);
  return kernels_.insert(key, {.record = record, .region = region});
}

KernelCounter& ThreadCounters::pooled_kernel(Owner owner, const Region* region) {
  constexpr std::string_view kName = "(kernels past the cap)";
  const Digest key = in(region, kernel_key(owner, digest(kName)));
  KernelCounter* known = kernels_.find(key);
  return known != nullptr ? *known : add_kernel(key, owner, kName, true, region);
}

Owner ThreadCounters::trial_owner(int device) {
  const Call holder{.device = device, .kind = OpKind::kernel, .trial = 1};
  return {call(nullptr, "", holder, 0, [] {}).record->op, device};
}

Id ThreadCounters::framework_operator(std::string_view description) {
  constexpr std::size_t kMostDescriptions = 4096;
  const Digest key = digest(description);
  if (const Id* known = framework_operators_.find(key)) return *known;
  if (framework_operators_.size() >= kMostDescriptions || recorder_.out_of_room()) return 0;
  return framework_operators_.insert(key, recorder_.writer().text(description));
}

Stored<OperatorRecord> ThreadCounters::described_operator(std::string_view description) {
  const Digest key = digest(description);
  if (const auto* known = described_operators_.find(key)) return *known;
  Writer& writer = recorder_.writer();
  if (writer.length() >= kMostCaptureBytes / 2) return {};  // the rest is kept for matrix calls
  writer.use_latest_version();
  return described_operators_.insert(key, writer.append(OperatorRecord{writer.text(description)}));
}

void ThreadCounters::sample(CallCounter& counter) {
  sample(counter.record->op, counter.record.id, counter.region, counter.sampler, 1);
}

void ThreadCounters::sample(KernelCounter& counter, std::uint64_t weight) {
  sample(counter.record.id, counter.record.id, counter.region, counter.sampler, weight);
}

void ThreadCounters::sample(Id subject, Id counters, const Region* region, Sampler& sampler,
                            std::uint64_t weight) {
  // Enough to meet every layer that shares a shape.
  constexpr std::uint64_t kMostWatched = 1024, kFewestWatched = 128;
  if (sampler.picked() && !recorder_.sample_call_site(subject, counters, region)) {
    this_thread.trial = true;
    sampler = {};  // the job's own first call is still to come
    return;
  }
  // A new operation may be a new model's, unless the job makes them by the thousand.
  const auto layer = stack::find_layer(sampler.first() && shortest_sample_gap_ == 1, region);
  if (!layer) return;
  sampler.watch(std::max(kMostWatched / shortest_sample_gap_, kFewestWatched));
  if (recorder_.annotations().note_layer(counters, *layer, weight * sampler.stands_for()) &&
      !sampler.picked())
    recorder_.sample_call_site(subject, counters, region);
}

void ThreadCounters::count_replayed(const KernelCounter& counter, const Region* region,
                                    std::uint64_t launches, std::uint64_t calls) {
  const Digest key = mix(counter.record.id, reinterpret_cast<std::uintptr_t>(region));
  auto* record = replayed_.find(key);
  if (record == nullptr && recorder_.out_of_room()) return;
  if (record == nullptr)
    record = &replayed_.insert(key, recorder_.annotations().add_replayed(counter.record.id, region));
  add((*record)->count, launches);
  add((*record)->calls, calls);
}

bool ThreadCounters::count_follower(const CallCounter& lead, const KernelCounter& counter) {
  const Digest key = mix(lead.record.id, counter.record.id);
  auto* record = followers_.find(key);
  if (record == nullptr) {
    const auto added = recorder_.annotations().add_follower(lead.record.id, counter.record.id);
    if (added.id == 0) return false;
    record = &followers_.insert(key, added);
  }
  add((*record)->count);
  add((*record)->weighted, load(lead.extra_weight));
  return true;
}

}  // namespace tcwatch::live
