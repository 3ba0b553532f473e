#include "capture/live/recorder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/descriptor.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "capture/host/isolation.hpp"
#include "capture/host/job.hpp"
#include "capture/host/settings.hpp"
#include "capture/live/pools.hpp"
#include "capture/live/ranges.hpp"
#include "capture/live/session.hpp"
#include "capture/live/thread_counters.hpp"
#include "stack/caller.hpp"

namespace tcwatch::live {
namespace {

using namespace capture;

constexpr std::size_t kMostSitesPerOp = 32;

std::string live_name_in(const std::filesystem::path& capture, const std::string& folder) {
  return folder.empty() ? "" : formatted("{}/{}{}", folder, kLivePrefix, capture.filename().string());
}

Digest site_key(const stack::Caller& caller, std::string_view range) {
  const stack::Site site = caller.site.value_or(stack::Site{});
  const stack::Site library = caller.library.value_or(stack::Site{});
  return digest(formatted("{}\n{}\n{}\n{}\n{}\n{}\n{}", site.file, site.line, library.file, library.line,
                          range, join(caller.scopes, "\n"), caller.backward.value_or(false))) +
         caller.by_inductor;
}

SiteRecord site_record(Writer& writer, Id subject, const stack::Caller& caller, std::string_view range) {
  const stack::Site site = caller.site.value_or(stack::Site{});
  return {.subject = subject,
          .file = writer.text(site.file),
          .function = writer.text(site.function),
          .range = writer.text(range),
          .scopes = writer.text(join(caller.scopes, "\n")),
          .phase = caller.backward ? writer.text(*caller.backward ? "backward" : "forward") : 0,
          .line = site.line};
}

CallerRecord caller_record(Writer& writer, Id site, Id counters, const stack::Caller& caller) {
  const stack::Site library = caller.library.value_or(stack::Site{});
  return {.site = site,
          .counters = counters,
          .file = writer.text(library.file),
          .function = writer.text(library.function),
          .packages = writer.text(join(caller.packages, "\n")),
          .line = library.line,
          .by_inductor = caller.by_inductor};
}

}  // namespace

Recorder::Recorder(std::string path, bool dry_run)
    : path_(std::move(path)),
      folder_(std::filesystem::path(path_).parent_path()),
      temporary_path_(live_name_in(path_, folder_) + ".tmp"),
      writer_(live_name_in(path_, local_folder(folder_))) {
  if (stat(folder_.c_str(), &folder_status_) != 0) folder_status_.st_mode = 0700;
  writer_.set_flag(kDryRun, dry_run);
  writer_.process(ProcessKey::run_id, host::run_id(folder_));
  writer_.process(ProcessKey::host, host_name());
  writer_.process(ProcessKey::pid, std::to_string(getpid()));
  if (const auto rank = host::rank()) writer_.process(ProcessKey::rank, std::to_string(*rank));
  writer_.process(ProcessKey::path, path_);
  writer_.process(ProcessKey::live_path, writer_.file().path());
  for (const auto& [name, value] : host::variables_that_bear_on_the_result()) {
    writer_.property(Topic::environment, name, value);
  }
}

void Recorder::move_to_output() const {
  const host::HarmlessIo harmless;
  mkdir(folder_.c_str(), folder_status_.st_mode & 0777);
  Descriptor file(open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  const bool moved =
      writer_.write_to(file.get()) && file.close() && rename(temporary_path_.c_str(), path_.c_str()) == 0;
  unlink((moved ? writer_.file().path() : temporary_path_).c_str());
}

std::optional<Id> Recorder::intern(OpTable& table, std::string_view api, const Call& like, const Call& call,
                                   Id framework_operator) {
  const Digest key = mix(digest_of(like), digest(api) + framework_operator);
  std::unique_lock lock(mutex_, std::defer_lock);
  if (!table.full) lock.lock();
  if (const Id* known = table.ids.find(key)) return *known;
  if (table.full) return std::nullopt;
  described_.try_emplace(call.device, false);
  const Id id =
      table.ids.insert(key, writer_.append(OpRecord{call, writer_.text(api), framework_operator}).id);
  table.full = table.ids.size() >= table.most;
  return id;
}

std::optional<Id> Recorder::op(std::string_view api, const Call& call, Id framework_operator) {
  return out_of_room() ? std::nullopt : intern(ops_, api, call, call, framework_operator);
}

std::optional<Id> Recorder::pool(std::string_view api, const Call& call) {
  return intern(pools_, api, pool_of(call), first_of_pool(call));
}

Id Recorder::shapeless_pool(std::string_view api, const Call& call) {
  return intern(shapeless_pools_, api, without_shape(call), without_shape(call)).value_or(0);
}

void Recorder::end_start_up() {
  if (has_started()) return;
  const std::lock_guard lock(mutex_);
  if (!has_started()) steps_ = writer_.append(StepsRecord{}).body;
}

bool Recorder::sample_call_site(Id subject, Id counters, const Region* region) {
  if (out_of_room()) return true;
  const stack::Caller caller = stack::find_caller();
  if (caller.trial) return false;
  if (!framework_noted_.exchange(true)) note_framework();
  if (caller.unreadable_python) {
    Session::get().warn(
        Notice::unreadable_python,
        "This Python's frames cannot be read, so calls have no lines or layers, and a compiler's "
        "trials count as the job's work. tcwatch reads releases of CPython 3.10 to 3.15 that have a GIL.");
  }
  const std::string_view range = current_range();
  const Digest key = site_key(caller, range);
  const std::lock_guard lock(mutex_);
  std::vector<Digest>& known = sites_[{subject, region}];
  if (known.size() >= kMostSitesPerOp || std::ranges::count(known, key) > 0) return true;
  known.push_back(key);
  const Id site = writer_.append(site_record(writer_, subject, caller, range)).id;
  if (region != nullptr || !caller.packages.empty() || caller.by_inductor)
    writer_.append(caller_record(writer_, site, counters, caller));
  if (region != nullptr) annotations_.charge_to_regions(2 * kBlock);
  return true;
}

void Recorder::note_framework() {
  if (const auto framework = stack::find_framework()) {
    writer_.process(ProcessKey::framework, framework->name);
    writer_.process(ProcessKey::framework_version, framework->version);
  }
}

void Recorder::note_library(const std::string& name, const std::string& version) {
  if (!version.empty()) writer_.property(Topic::library, name, version);
}

void Recorder::note_device(int ordinal) {
  const std::lock_guard lock(mutex_);
  described_.try_emplace(ordinal, false);
}

void Recorder::describe_devices(const std::function<bool(int)>& describe) {
  std::unique_lock lock(mutex_);
  const std::map<int, bool> devices = described_;
  lock.unlock();
  for (const auto& [ordinal, described] : devices) {
    if (described || !describe(ordinal)) continue;
    const std::lock_guard again(mutex_);
    described_[ordinal] = true;
  }
}

ThreadCounters* Recorder::acquire_counters() {
  const std::lock_guard lock(mutex_);
  if (idle_counters_.empty()) return all_counters_.emplace_back(new ThreadCounters(*this));
  ThreadCounters* counters = idle_counters_.back();
  idle_counters_.pop_back();
  return counters;
}

void Recorder::release_counters(ThreadCounters* counters) {
  const std::lock_guard lock(mutex_);
  idle_counters_.push_back(counters);
}

}  // namespace tcwatch::live
