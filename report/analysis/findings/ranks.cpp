#include "report/analysis/findings/ranks.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/model/describe.hpp"

namespace tcwatch {
namespace {

constexpr std::size_t kRanksListed = 4;
constexpr double kOutlier = 2;

using Sources = std::set<std::size_t>;

// These differ between the ranks of a healthy job.
bool is_per_rank(std::string_view variable) {
  return contains(variable, "RANK") || contains(variable, "PROCID") || contains(variable, "VISIBLE_DEVICES");
}

std::string listed(const Sources& sources, const Run& run) {
  std::vector<std::string> names;
  for (const std::size_t source : sources) names.push_back(describe(run.sources.at(source)));
  return first_few(names, kRanksListed);
}

std::map<std::string, std::string> settings_of(const Source& source, const Device& device) {
  std::map<std::string, std::string> settings = source.libraries;
  for (const auto& [name, value] : source.environment) {
    if (!is_per_rank(name)) settings[name] = value;
  }
  settings["The GPU"] = describe(device);
  return settings;
}

}  // namespace

WorkingSources working_sources(const Run& run) {
  std::vector<bool> seen(run.sources.size());
  WorkingSources devices;
  for (const Op& op : run.ops) {
    if (!op.is_matrix_work()) continue;
    for (const SourceShare& share : op.by_source) {
      if (!seen.at(share.source)) devices.emplace(share.source, share.device);
      seen[share.source] = true;
    }
  }
  return devices;
}

std::string ranks_note(const RootCause& root, const Run& run, const WorkingSources& working) {
  if (run.sources.size() < 2) return {};
  std::unordered_map<std::size_t, double> time_by_source;
  for (const Symptom& symptom : root.symptoms) {
    for (const SourceShare& share : symptom.facts->op.by_source) {
      time_by_source[share.source] += static_cast<double>(share.estimated_time_ns().value_or(0));
    }
  }
  Sources affected;
  Sources spared;
  for (const auto& [source, device] : working) {
    (time_by_source.contains(source) ? affected : spared).insert(source);
  }
  if (affected.empty()) return {};
  if (!spared.empty()) {
    const bool few = affected.size() <= spared.size();
    return formatted("{} {}, of {} processes.", few ? "Only on" : "Not on",
                     listed(few ? affected : spared, run), affected.size() + spared.size());
  }
  std::vector<std::pair<double, std::size_t>> times;
  times.reserve(time_by_source.size());
  for (const auto& [source, time] : time_by_source) times.emplace_back(time, source);
  std::ranges::sort(times);
  const double typical = times[(times.size() - 1) / 2].first;
  if (typical <= 0 || times.back().first < kOutlier * typical) return {};
  return formatted("On {} it takes {:.1f} times as long as on a typical one.",
                   listed({times.back().second}, run), times.back().first / typical);
}

std::vector<Warning> rank_differences(const Run& run) {
  const auto working = working_sources(run);
  std::map<std::string, std::map<std::string, Sources>> by_setting;
  for (const auto& [source, device] : working) {
    for (const auto& [name, value] : settings_of(run.sources.at(source), run.devices.at(device))) {
      by_setting[name][value].insert(source);
    }
  }
  std::vector<Warning> warnings;
  for (const auto& [name, by_value] : by_setting) {
    std::vector<std::string> parts;
    std::size_t stated = 0;
    for (const auto& [value, sources] : by_value) {
      parts.push_back(formatted("{} on {}", value, listed(sources, run)));
      stated += sources.size();
    }
    if (stated < working.size()) parts.emplace_back("absent on the others");
    if (parts.size() > 1)
      warnings.push_back({"ranks_differ", formatted("{} is {}.", name, join(parts, "; "))});
  }
  return warnings;
}

}  // namespace tcwatch
