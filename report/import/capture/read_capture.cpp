#include "report/import/capture/read_capture.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "capture/latest.hpp"
#include "gpus/catalogue.hpp"
#include "report/import/capture/additions.hpp"
#include "report/import/capture/attribution.hpp"
#include "report/import/capture/capture_source.hpp"
#include "report/import/capture/framework_operators.hpp"
#include "report/import/capture/lone_kernels.hpp"
#include "report/import/capture/stored_op.hpp"
#include "report/import/capture/trials.hpp"

namespace tcwatch {
namespace {

using namespace capture;

// Far above what a recorder writes, and low enough that no sum overflows and no small file fills the memory.
constexpr std::uint64_t kLargestTotal = std::uint64_t{1} << 56;
constexpr double kMostMultiplyAdds = 1e60;
constexpr std::size_t kMostTextBytes = std::size_t{512} * 1024 * 1024;
constexpr std::size_t kMostDevices = 1024;
constexpr std::size_t kMostSites = 256;

struct Damaged {};

template <class Value>
Value required(std::optional<Value> value) {
  if (!value) throw Damaged{};
  return std::move(*value);
}

sass::KernelCode code_of(const CodeRecord& record) {
  sass::KernelCode code;
  code.architecture = {record.sm, record.suffix == 'a' || record.suffix == 'f' ? record.suffix : '\0'};
  code.families = record.families;
  code.instructions = record.instructions;
  code.multiply_loop = record.multiply_loop != 0;
  code.source_sm = record.source_sm;
  return code;
}

// Where the kind that ran is not known, code counts only if every module with the kernel's name agrees.
std::optional<sass::KernelCode> agreed_code(const std::vector<CodeRecord>& versions, int device,
                                            unsigned kind) {
  const bool any_here = std::ranges::count(versions, device, &CodeRecord::device) > 0;
  std::optional<sass::KernelCode> agreed;
  for (const CodeRecord& version : versions) {
    if ((any_here && version.device != device) || (kind != 0 && version.kind() != kind)) continue;
    if (version.sm == 0 || (agreed && agreed->tensor_core() != (version.families != 0))) return std::nullopt;
    if (!agreed) agreed = code_of(version);
    agreed->families |= version.families;
  }
  return agreed;
}

class RunBuilder {
 public:
  RunBuilder(const Reader& reader, const std::string& path, bool from_live_file = false)
      : reader_(reader), path_(path), from_live_file_(from_live_file) {}

  RunBuilder(const RunBuilder&) = delete;
  RunBuilder& operator=(const RunBuilder&) = delete;

  Run build() && {
    run_.sources.push_back({.path = path_});
    // Operations are large, so that moving them as the list grows is much of the work.
    run_.ops.reserve(std::ranges::count(reader_.records(), static_cast<std::uint32_t>(LaunchesRecord::kType),
                                        &Record::type));
    bool damaged = false;
    try {
      for (const Record& record : reader_.records()) {
        additions_.note(record);
        attribution_.note(record);
        operators_.note(record);
        lone_.note(record);
      }
      for (const Record& record : reader_.records()) add(record);
    } catch (const Damaged&) {
      damaged = true;
    }
    attribution_.finish(run_.ops);
    finish_ops();
    mark_autotuning_trials(run_.ops);
    finish_source(run_, reader_.header(),
                  {reader_.whole() && !damaged, reader_.process(ProcessKey::live_path), from_live_file_});
    lone_.finish(run_, any_text_);
    std::erase_if(run_.ops, [](const Op& op) { return op.calls == 0 && op.kernels.empty(); });
    return std::move(run_);
  }

 private:
  struct Place {
    std::size_t op = 0, kernel = 0;
  };

  void add(const Record& record) {
    const auto take = [&]<class Body>(void (RunBuilder::*handle)(Id, const Body&)) {
      if (record.type == static_cast<std::uint32_t>(Body::kType))
        (this->*handle)(record.id, required(record.as<Body>()));
    };
    take(&RunBuilder::add_property);
    take(&RunBuilder::add_device);
    take(&RunBuilder::add_activity);
    take(&RunBuilder::add_op);
    take(&RunBuilder::add_calls);
    take(&RunBuilder::add_pooled_work);
    take(&RunBuilder::add_launches);
    take(&RunBuilder::add_config);
    take(&RunBuilder::add_code);
    take(&RunBuilder::add_site);
    take(&RunBuilder::add_untimed);
  }

  std::string text(Id id) {
    const std::string_view found = required(reader_.text(id));
    text_bytes_ += found.size();
    if (text_bytes_ > kMostTextBytes)
      throw Error("{} names more than {} bytes of text", path_, kMostTextBytes);
    return std::string(found);
  }

  static std::uint64_t within_total(std::uint64_t& total, std::uint64_t amount) {
    if (amount > kLargestTotal - total) throw Damaged{};
    total += amount;
    return amount;
  }

  template <class Value>
  static const Value& named(const std::unordered_map<Id, Value>& table, Id id) {
    const auto found = table.find(id);
    if (found == table.end()) throw Damaged{};
    return found->second;
  }

  std::size_t device(int ordinal) {
    const auto found = std::ranges::find(run_.devices, std::optional(ordinal), &Device::ordinal);
    if (found != run_.devices.end()) return found - run_.devices.begin();
    if (ordinal < 0 || run_.devices.size() >= kMostDevices) throw Damaged{};
    run_.devices.push_back({.ordinal = ordinal});
    return run_.devices.size() - 1;
  }

  void add_property(Id /*id*/, const PropertyRecord& record) {
    const std::string key = text(record.key), value = text(record.value);
    if (record.topic >= kEnumCount<Topic>) return;
    set_property(run_, static_cast<Topic>(record.topic), key, value);
  }

  void add_device(Id /*id*/, const DeviceRecord& record) {
    const auto limit = [](std::int32_t value) { return std::clamp(value, 0, 1 << 24); };
    Device& described = run_.devices[device(record.ordinal)];
    described.name = text(record.name);
    described.uuid = text(record.uuid);
    described.capability = gpus::checked_capability(record.capability);
    described.sm_count = limit(record.sm_count);
    described.max_threads_per_sm = limit(record.max_threads_per_sm);
    described.registers_per_sm = limit(record.registers_per_sm);
    described.shared_per_sm = limit(record.shared_per_sm);
  }

  void add_activity(Id id, const ActivityRecord& record) {
    if (record.window_ns == 0 || record.window_ns > kLargestTotal) return;
    const auto busy = additions_.busy_time(id, record);
    run_.devices[device(static_cast<int>(record.device))].activity =
        Activity{busy, static_cast<Nanoseconds>(record.window_ns)};
  }

  void add_op(Id id, const OpRecord& record) {
    const std::string description = text(record.framework_operator);
    Op op;
    if (record.call.kind == OpKind::kernel) {
      op = operators_.op_of(record, description);
    } else {
      op = required(op_of(record.call));
      op.api = text(record.api);
      if (!description.empty()) FrameworkOperators::inform_library_call(op, description);
    }
    op.device = device(record.call.device);
    if (record.call.kind == OpKind::kernel) operator_ops_.push_back(run_.ops.size());
    ops_[id] = {run_.ops.size(), record.call.interface};
    run_.ops.push_back(std::move(op));
  }

  void add_calls(Id id, const CallsRecord& record) {
    const auto& [index, interface] = named(ops_, record.op);
    Op& op = run_.ops[index];
    // A capture that is being written can be read between two of its counters.
    const std::uint64_t failed = std::min(record.failed, record.calls);
    const std::uint64_t captured = std::min(record.captured, record.calls - failed);
    const Calls calls{within_total(counts_, record.calls), failed, captured, 0,
                      std::min(record.unwatched, record.calls - failed - captured)};
    op += calls;
    attribution_.count(id, index, {calls});
    if (failed > 0) op.failure = status_name(interface, record.failure);
  }

  void add_pooled_work(Id /*id*/, const PooledWorkRecord& record) {
    const auto work = std::bit_cast<double>(record.multiply_adds);
    if (std::isnan(work) || work < 0 || work > kMostMultiplyAdds) throw Damaged{};
    pooled_work_[named(ops_, record.op).first] += work;
  }

  void add_untimed(Id /*id*/, const UntimedRecord& record) {
    run_.sources.front().untimed_in_windows += within_total(counts_, record.launches);
  }

  // Outside any call, each kernel is an operation.
  std::size_t owner_of(const LaunchesRecord& record, unsigned kind, bool start_up) {
    bool trial = false;
    if (record.op != 0 && !lone_.is_operator(record.op)) {
      const std::size_t index = named(ops_, record.op).first;
      if (run_.ops[index].kind != OpKind::kernel) return index;
      trial = run_.ops[index].trial;
    }
    const std::size_t on = device(record.device);
    const Id apart = lone_.stands_apart(record.op, any_text_) ? record.op : 0;
    const auto [found, fresh] =
        lone_kernels_.try_emplace({record.name, kind, on, trial, start_up && !trial, apart}, run_.ops.size());
    if (fresh)
      run_.ops.push_back(
          {{.device = on, .trial = trial, .start_up = start_up && !trial, .pooled = record.pooled != 0}});
    return found->second;
  }

  void add_launches(Id id, const LaunchesRecord& stored) {
    const LaunchesRecord record = additions_.named(id, stored);
    const std::uint64_t estimated = within_total(counts_, additions_.unheard_launches(id));
    const std::uint64_t counted =
        within_total(counts_, record.launches) + within_total(counts_, record.later_launches) + estimated;
    const std::uint64_t timed = within_total(counts_, record.timed_launches);
    const auto time = static_cast<Nanoseconds>(within_total(times_, record.time_ns));
    const std::uint64_t replayed = within_total(counts_, record.replayed_calls);
    std::string name = record.name != 0 ? text(record.name) : "(unnamed kernel)";

    const unsigned kind = additions_.kind_of_code(id, record.name);
    const std::size_t index = owner_of(record, kind, lone_.is_start_up(id, record, name));
    Op& op = run_.ops[index];
    // In a dry run a library's call launches only a stand-in, for graphs to capture.
    const bool stands_in = (reader_.header().flags & kDryRun) != 0 && op.interface() >= CallInterface::cublas;
    lone_.count(id, record.op, index, counted);
    const auto [found, fresh] = kernels_.try_emplace({index, record.name, kind}, op.kernels.size());
    if (fresh) op.kernels.push_back({.name = std::move(name)});
    Tally counts{{}, std::max(counted, timed), estimated, timed};
    if (stands_in) counts = {};
    if (timed > 0) {
      counts.time_ns = time;
      counts.inferred_launches = counts.untimed_launches();
      counts.inferred_time_ns = static_cast<Nanoseconds>(
          within_total(times_, additions_.time_of(counts.inferred_launches, id, record)));
    }
    op.kernels[found->second] += counts;
    counts.replayed_calls = replayed;
    attribution_.count(id, index, counts);
    if (op.kind != OpKind::kernel) op.replayed_calls += replayed;
    places_[id] = {index, found->second};
  }

  void add_config(Id /*id*/, const LaunchConfigRecord& record) {
    const Place place = named(places_, record.launches);
    lone_.configure(record.launches, record.config);
    std::optional<LaunchConfig>& launch = run_.ops[place.op].kernels[place.kernel].launch;
    if (!launch || launch->registers_per_thread == 0) launch = record.config;
  }

  void add_code(Id /*id*/, const CodeRecord& record) {
    std::vector<CodeRecord>& versions = code_[record.name];
    if (versions.size() >= kMostDevices) throw Damaged{};
    versions.push_back(record);
  }

  void add_site(Id id, const SiteRecord& record) {
    const std::size_t index =
        ops_.contains(record.subject) ? ops_[record.subject].first : named(places_, record.subject).op;
    CallSite site{text(record.file), std::max(record.line, 0), text(record.function), text(record.range)};
    const std::string scopes = text(record.scopes);
    const Phase phase = parse_enum<Phase>(text(record.phase)).value_or(Phase::unknown);

    Op& op = run_.ops[index];
    attribution_.complete(id, site, op, index);
    const bool first = sampled_.insert(index).second;
    op.phase = first || op.phase == phase ? phase : Phase::unknown;
    if (op.scopes.empty() && !scopes.empty()) {
      for (const std::string_view scope : split(scopes, '\n')) op.scopes.emplace_back(scope);
      op.scopes.resize(std::min(op.scopes.size(), kMostSites));
      op.scopes.shrink_to_fit();
    }
    const bool says_something = !site.file.empty() || !site.range.empty();
    if (says_something && op.call_sites.size() < kMostSites && std::ranges::count(op.call_sites, site) == 0) {
      op.call_sites.push_back(site);
    }
  }

  void finish_ops() {
    for (const auto& [key, position] : kernels_) {
      const auto [index, name, kind] = key;
      Op& op = run_.ops[index];
      if (const auto versions = code_.find(name); versions != code_.end()) {
        op.kernels[position].code = agreed_code(versions->second, *run_.devices[op.device].ordinal, kind);
      }
    }
    for (const auto& [index, work] : pooled_work_) {
      Op& op = run_.ops[index];
      if (op.calls > 0 && work > 0) op.pooled_multiply_adds = work / static_cast<double>(op.calls);
    }
    for (Op& op : run_.ops) {
      std::erase_if(op.kernels, [](const Kernel& kernel) { return kernel.launches == 0; });
      // The process died inside its first such call.
      if (op.kind != OpKind::kernel && op.calls == 0 && !op.kernels.empty()) op.calls = 1;
    }
    for (const std::size_t index : operator_ops_) FrameworkOperators::finish(run_.ops[index]);
  }

  const Reader& reader_;
  const std::string& path_;
  bool from_live_file_;
  Additions additions_;
  FrameworkOperators operators_;
  LoneKernels lone_;
  std::vector<std::size_t> operator_ops_;
  // Some records may lie past the point of damage, so a text that is missing counts as empty.
  std::function<std::string(Id)> any_text_ = [this](Id id) { return reader_.text(id) ? text(id) : ""; };
  CaptureAttribution attribution_{any_text_};
  Run run_;
  std::size_t text_bytes_ = 0;
  std::uint64_t counts_ = 0, times_ = 0;
  std::unordered_map<Id, std::pair<std::size_t, Interface>> ops_;
  std::unordered_map<Id, Place> places_;
  // By name, kind of code, device, `trial`, `start_up` and operator; and by operation, name and kind of code.
  std::map<std::tuple<Id, unsigned, std::size_t, bool, bool, Id>, std::size_t> lone_kernels_;
  std::map<std::tuple<std::size_t, Id, unsigned>, std::size_t> kernels_;
  std::unordered_map<Id, std::vector<CodeRecord>> code_;
  std::unordered_set<std::size_t> sampled_;
  std::map<std::size_t, double> pooled_work_;  // by operation
};

}  // namespace

bool is_capture(std::string_view head) {
  return head.starts_with(kMagic);
}

Run read_capture(std::string_view bytes, const std::string& path) {
  return read_capture(Reader(bytes, path), path);
}

Run read_capture(const Reader& reader, const std::string& path) {
  return RunBuilder(reader, path).build();
}

Run read_latest_capture(std::string_view bytes, const std::string& path) {
  const Reader copy(bytes, path);
  const auto live = copy.header().current == 0 ? read_live_file(copy) : std::nullopt;
  return live ? RunBuilder(Reader(*live, path), path, true).build() : RunBuilder(copy, path).build();
}

}  // namespace tcwatch
