#include "report/import/inputs/selection.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/path.hpp"
#include "base/text.hpp"

namespace tcwatch {
namespace {

// The same for a recording and for its entry in a report, wherever either has been moved since.
std::string identity_of(const Source& source) {
  const std::string file_name = valid_utf8(base_name(source.path));
  return formatted("{}|{}|{}|{}|{}|{}", name_of(source.kind), source.host, source.pid.value_or(-1),
                   source.rank.value_or(-1), source.start_time_ns.value_or(0),
                   source.run_id.empty() ? file_name : source.run_id);
}

const std::vector<Source>& sources_of(const LoadedFile& loaded) {
  return loaded.content.report.sources;
}

std::string run_of(const LoadedFile& loaded) {
  return sources_of(loaded).empty() ? "" : sources_of(loaded).front().run_id;
}

std::vector<std::string> runs_in(const std::vector<LoadedFile>& files) {
  std::set<std::string> ids;
  for (const LoadedFile& loaded : files) ids.insert(run_of(loaded));
  ids.erase("");
  return {ids.begin(), ids.end()};
}

void keep_named_run(std::vector<LoadedFile>& files, const std::string& wanted) {
  const auto known = runs_in(files);
  if (std::ranges::find(known, wanted) == known.end()) {
    throw Error("no input belongs to the run '{}'. {}", wanted,
                known.empty()
                    ? "Only captures and their reports belong to runs"
                    : formatted("Runs found: {}. `tcwatch fleet` lists them", first_few(known, 20)));
  }
  std::erase_if(files,
                [&](const auto& loaded) { return !run_of(loaded).empty() && run_of(loaded) != wanted; });
}

// A report that was saved from a trace has no id, and is a run of its own unless it is one rank's.
bool is_whole_job(const LoadedFile& loaded) {
  const std::vector<Source>& sources = sources_of(loaded);
  return loaded.content.is_report && !loaded.content.report.ops.empty() && !sources.empty() &&
         (sources.size() > 1 || !sources.front().rank);
}

// Files that the user named are all wanted.
void keep_latest_runs(std::vector<LoadedFile>& files, const std::vector<std::string>& paths, bool one_run,
                      std::vector<Warning>& warnings) {
  const auto scope_of = [&](const ListedFile& file) {
    return one_run ? paths[file.arguments.front()] : file.folder;
  };
  const auto id_of = [&](const LoadedFile& loaded) {
    const bool stands_alone = one_run && run_of(loaded).empty() && is_whole_job(loaded);
    return loaded.file.folder.empty() ? "" : stands_alone ? loaded.file.path : run_of(loaded);
  };
  std::map<std::string, std::map<std::string, Nanoseconds>> starts;  // by scope and run
  for (const LoadedFile& loaded : files) {
    if (id_of(loaded).empty()) continue;
    const Nanoseconds start = sources_of(loaded).front().start_time_ns.value_or(0);
    Nanoseconds& earliest = starts[scope_of(loaded.file)].try_emplace(id_of(loaded), start).first->second;
    earliest = std::min(earliest, start);
  }
  std::map<std::string, std::string> latest;
  for (auto& [folder, runs] : starts) {
    std::vector<std::string> others;
    for (const auto& run : runs) others.push_back(run.first);
    std::ranges::stable_sort(others, std::greater(), [&by_id = runs](const auto& id) { return by_id[id]; });
    latest[folder] = others.front();
    others.erase(others.begin());
    if (others.empty()) continue;
    warnings.push_back(
        {"several_runs",
         formatted("{} holds {} runs, which `tcwatch fleet` ranks. This is the latest, {}; left out: "
                   "{}. Choose another with --run ID, or add them up with --run all.",
                   folder, runs.size(), latest[folder], first_few(others))});
  }
  std::erase_if(files, [&](const LoadedFile& loaded) {
    return !id_of(loaded).empty() && id_of(loaded) != latest[scope_of(loaded.file)];
  });
}

}  // namespace

void drop_derived_reports(std::vector<LoadedFile>& files, std::vector<Warning>& warnings) {
  std::set<std::string> counted_sources;
  const auto count = [&](const LoadedFile& loaded) {
    for (const Source& source : sources_of(loaded)) counted_sources.insert(identity_of(source));
  };
  std::vector<const LoadedFile*> reports;
  for (const LoadedFile& loaded : files) {
    if (loaded.content.is_report) {
      reports.push_back(&loaded);
    } else {
      count(loaded);
    }
  }
  std::ranges::stable_sort(reports, std::greater(),
                           [](const auto* report) { return sources_of(*report).size(); });

  std::set<std::string> dropped;
  std::vector<std::string> worth_telling;
  for (const LoadedFile* report : reports) {
    const auto is_counted = [&](const Source& source) {
      return counted_sources.contains(identity_of(source));
    };
    if (std::ranges::none_of(sources_of(*report), is_counted)) {
      count(*report);
      continue;
    }
    dropped.insert(report->file.path);
    if (report->file.folder.empty() || !std::ranges::all_of(sources_of(*report), is_counted)) {
      worth_telling.push_back(report->file.path);
    }
  }
  std::erase_if(files, [&](const LoadedFile& loaded) { return dropped.contains(loaded.file.path); });
  if (!worth_telling.empty()) {
    warnings.push_back(
        {"repeated_input", formatted("Left out {}, to avoid counting work that other inputs hold too.",
                                     first_few(worth_telling))});
  }
}

void drop_derived_tables(std::vector<LoadedFile>& files, std::vector<Warning>& warnings) {
  const auto is_table = [](const LoadedFile& loaded) {
    return !loaded.content.is_report && sources_of(loaded).front().kind == SourceKind::kernel_table;
  };
  const auto is_fuller = [&](const LoadedFile& loaded) {
    return !is_table(loaded) && !loaded.content.report.ops.empty() &&
           std::ranges::count(sources_of(loaded), SourceKind::ncu, &Source::kind) == 0;
  };
  if (std::ranges::none_of(files, is_fuller)) return;
  std::vector<std::string> dropped;
  std::erase_if(files, [&](const LoadedFile& loaded) {
    if (!is_table(loaded) || loaded.file.folder.empty()) return false;
    dropped.push_back(loaded.file.path);
    return true;
  });
  if (dropped.empty()) return;
  warnings.push_back(
      {"repeated_input", formatted("Left out the kernel table in {}, which may repeat the other inputs. "
                                   "Name the file to count it.",
                                   first_few(dropped))});
}

void select_run(std::vector<LoadedFile>& files, const std::vector<std::string>& paths,
                const InputOptions& options, std::vector<Warning>& warnings) {
  if (options.run == "all") return;
  if (!options.run.empty()) {
    keep_named_run(files, options.run);
    return;
  }
  keep_latest_runs(files, paths, options.one_run, warnings);
  if (const auto runs = runs_in(files); runs.size() > 1) {
    warnings.push_back(
        {"runs_added",
         formatted(
             "This report adds up {} runs: {}. Choose one with --run ID, or rank them with `tcwatch fleet`.",
             runs.size(), first_few(runs))});
  }
}

}  // namespace tcwatch
