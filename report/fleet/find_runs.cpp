#include "report/fleet/find_runs.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "report/analysis/analyse.hpp"
#include "report/import/capture/read_capture.hpp"
#include "report/import/inputs/formats.hpp"
#include "report/import/inputs/walk.hpp"

namespace tcwatch::fleet {
namespace {

constexpr std::size_t kLargestCapture = std::size_t{1} << 30;

// Of two files that hold one process, the first kind counts.
enum class FileKind : std::uint8_t { final_report, capture, partial_report, damaged_capture };

struct Candidate {
  FileKind kind;
  std::string path, sidecar;
  std::vector<std::size_t> processes;
  Nanoseconds last_seen_ns = 0;
};

std::size_t process_key(std::string_view host, std::int64_t pid, std::int64_t rank, Nanoseconds start) {
  return std::hash<std::string>{}(formatted("{}|{}|{}|{}", host, pid, rank, start));
}

Nanoseconds modified_ns(const WalkedFile& file) {
  return std::clamp<Nanoseconds>(file.status.st_mtime, 0, std::int64_t{1} << 33) * 1'000'000'000;
}

bool has_extension(std::string_view path, std::string_view extension) {
  if (path.ends_with(".gz")) path.remove_suffix(3);
  return path.ends_with(extension);
}

// Passes over the processes in `taken`, and adds the rest to it. A copy may be from before the end.
void choose_files(FoundRun& run, std::vector<Candidate> candidates, std::set<std::size_t>& taken) {
  std::ranges::stable_sort(candidates, {}, [](const Candidate& file) {
    return std::tuple(file.kind, -std::ssize(file.processes), -file.last_seen_ns);
  });
  for (Candidate& file : candidates) {
    if (std::ranges::any_of(file.processes, [&](std::size_t key) { return taken.contains(key); })) continue;
    taken.insert(file.processes.begin(), file.processes.end());
    const bool is_report = file.kind == FileKind::final_report || file.kind == FileKind::partial_report;
    run.is_saved_report = run.files.empty() && is_report;
    run.own_report = run.files.empty() ? std::move(file.sidecar) : "";
    run.last_seen_ns = std::max(run.last_seen_ns, file.last_seen_ns);
    run.files.push_back(std::move(file.path));
  }
}

class Finder {
 public:
  explicit Finder(std::vector<Unreadable>& unreadable) : unreadable_(unreadable) {}

  void add(const WalkedFile& file) {
    const auto named = [&](std::string_view extension) { return has_extension(file.path, extension); };
    if (!named(".tcw") && !named(".json") && !named(".sqlite")) return;
    if (add_if_sound(file) || file.sidecar.empty()) return;
    WalkedFile sidecar = file;
    sidecar.path = std::exchange(sidecar.sidecar, "");
    add_if_sound(sidecar);
  }

  std::deque<FoundRun> finish() {
    // A trace beside a capture or a report most likely repeats it.
    for (WalkedFile& trace : traces_) {
      if (folders_with_runs_.contains(std::hash<std::string>{}(trace.folder))) continue;
      keep("", false, trace, {FileKind::capture, trace.path, "", {}, modified_ns(trace)});
    }
    std::deque<FoundRun> runs;
    std::set<std::size_t> owned;  // this id's processes in shared folders, which come before a copy elsewhere
    while (!candidates_.empty()) {
      auto entry = candidates_.extract(std::prev(candidates_.end()));
      auto& [id, owner, dry_run] = entry.key();
      if (!runs.empty() && runs.front().id != id) owned.clear();
      std::set<std::size_t> taken = owner ? std::set<std::size_t>() : owned;
      choose_files(runs.emplace_front(std::move(id), owner), std::move(entry.mapped()), taken);
      if (runs.front().files.empty()) runs.pop_front();
      if (owner) owned.merge(taken);
    }
    return runs;
  }

 private:
  bool add_if_sound(const WalkedFile& file) try {
    InputStream input(file.path);
    const std::string head(input.head());
    if (is_capture(head)) return add_capture(file, input.read_all(kLargestCapture));
    if (contains(head, "\"traceEvents\"") || has_extension(file.path, ".sqlite")) {
      traces_.push_back(file);
      return true;
    }
    try {
      const Content content = read_content(input, {});
      content.is_report ? add_report(file, content.report) : traces_.push_back(file);
    } catch (const NotAnInput&) {
      // Other programs' JSON may lie here too.
      const bool is_whole = std::cmp_equal(head.size(), file.status.st_size);
      if (has_extension(file.path, ".tcw") || base_name(file.path) == "report.json" ||
          (is_whole && !syntax_error_in(head).empty()))
        throw Error("{} is damaged: it is neither a capture nor a report", file.path);
    }
    return true;
  } catch (const std::exception& error) {
    // A running job replaces and removes files.
    struct stat status{};
    if (lstat(file.path.c_str(), &status) == 0 || errno != ENOENT)
      unreadable_.push_back({file.path, error.what()});
    return false;
  }

  bool add_capture(const WalkedFile& file, const std::string& bytes) {
    using capture::ProcessKey;
    const capture::Reader reader(bytes, file.path);
    const capture::Header& header = reader.header();
    const std::string_view id = reader.process(ProcessKey::run_id);
    if (!reader.whole()) {
      unreadable_.push_back({file.path, formatted("{} is cut short or damaged", file.path)});
      if (id.empty()) return false;
    }
    const auto number = [&](ProcessKey key) { return parse_integer(reader.process(key)).value_or(-1); };
    const Nanoseconds undated =
        (header.flags & capture::kFinished) != 0 ? header.start_time_ns : modified_ns(file);
    keep(valid_utf8(id), (header.flags & capture::kDryRun) != 0, file,
         {reader.whole() ? FileKind::capture : FileKind::damaged_capture,
          file.path,
          file.sidecar,
          {process_key(valid_utf8(reader.process(ProcessKey::host)), number(ProcessKey::pid),
                       number(ProcessKey::rank), header.start_time_ns)},
          header.alive_time_ns > 0 ? header.alive_time_ns : undated});
    return reader.whole();
  }

  void add_report(const WalkedFile& file, const Report& report) {
    Candidate candidate{report.region.empty() ? FileKind::final_report : FileKind::partial_report, file.path};
    std::set<std::string> ids;
    for (const Source& source : report.sources) {
      if (source.kind >= SourceKind::dcgm) continue;  // a log of counters
      if (!source.run_id.empty()) ids.insert(source.run_id);
      const bool unfinished = source.state ? source.state == State::running : !source.complete;
      if (unfinished) candidate.kind = FileKind::partial_report;
      const auto time = unfinished           ? std::nullopt
                        : source.end_time_ns ? source.end_time_ns
                                             : source.start_time_ns;
      candidate.last_seen_ns = std::max(candidate.last_seen_ns, time.value_or(modified_ns(file)));
      candidate.processes.push_back(process_key(source.host, source.pid.value_or(-1),
                                                source.rank.value_or(-1), source.start_time_ns.value_or(0)));
    }
    if (ids.size() > 1)
      throw Error("{} adds up {} runs, which cannot be told apart in it", file.path, ids.size());
    if (candidate.processes.empty() && report.ops.empty()) return;
    if (candidate.processes.empty()) candidate.last_seen_ns = modified_ns(file);
    keep(ids.empty() ? "" : *ids.begin(), report.predicted(), file, std::move(candidate));
  }

  // Anyone can give any id, so it joins neither two users' files, nor a dry run to a live one.
  void keep(const std::string& id, bool dry_run, const WalkedFile& file, Candidate candidate) {
    if (!candidate.processes.empty()) folders_with_runs_.insert(std::hash<std::string>{}(file.folder));
    const auto owner = file.in_shared_folder ? std::optional(file.status.st_uid) : std::nullopt;
    candidates_[{id.empty() ? file.path : id, owner, dry_run}].push_back(std::move(candidate));
  }

  std::vector<Unreadable>& unreadable_;
  std::map<std::tuple<std::string, std::optional<unsigned>, bool>, std::vector<Candidate>> candidates_;
  std::vector<WalkedFile> traces_;
  std::set<std::size_t> folders_with_runs_;
};

}  // namespace

Report FoundRun::read() const {
  std::vector<std::string> present = files;
  // `tcwatch run` removes its own capture as it ends.
  if (files.size() > 1)
    std::erase_if(present, [](const auto& path) { return access(path.c_str(), F_OK) != 0; });
  Inputs inputs = read_inputs(present, {.run = "all", .defer_ops = true});
  if (inputs.analysis) return std::move(inputs).saved_report();
  return analyse(std::move(inputs.runs), [&](Run& run) { inputs.load_ops(run); });
}

std::deque<FoundRun> find_runs(const std::vector<std::string>& paths, std::vector<Unreadable>& unreadable) {
  Finder finder(unreadable);
  Walk walk(
      [&](const WalkedFile& file) { finder.add(file); },
      [&](const WalkedFile& file, const Error& error) { unreadable.push_back({file.path, error.what()}); });
  for (const std::string& path : paths) walk.add(path);
  return finder.finish();
}

}  // namespace tcwatch::fleet
