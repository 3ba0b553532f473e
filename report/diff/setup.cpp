#include "report/diff/setup.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/model/describe.hpp"
#include "report/signals/quantities.hpp"

namespace tcwatch::diff {
namespace {

// Ranks may disagree, so a setting has a set of values.
using Settings = std::map<std::string, std::set<std::string>>;

Settings gpus_of(const Report& report) {
  std::map<std::string, std::size_t> counts;
  for (const Device& device : report.devices) ++counts[describe(device)];
  Settings settings;
  for (const auto& [name, count] : counts) {
    settings[std::string(kGpuSetting)].insert(count > 1 ? formatted("{} x {}", count, name) : name);
  }
  return settings;
}

Settings versions_of(const Report& report) {
  Settings settings;
  for (const Source& source : report.sources) {
    settings["recording"].emplace(name_of(source.kind));
    if (!source.framework_version.empty())
      settings[std::string(name_of(source.framework))].insert(source.framework_version);
    for (const auto& [name, version] : source.libraries) settings[name].insert(version);
  }
  return settings;
}

Settings variables_of(const Report& report) {
  Settings settings;
  for (const Source& source : report.sources) {
    for (const auto& [name, value] : source.environment) settings[name].insert(value);
  }
  return settings;
}

std::string_view lack_of_variable(const Report& report) {
  const auto captured = [](const Source& s) {
    return s.kind == SourceKind::live || s.kind == SourceKind::dry_run;
  };
  return std::ranges::any_of(report.sources, captured) ? "unset" : "not recorded";
}

void add_differences(std::vector<Difference>& found, Settings before, Settings after,
                     std::string_view lack_before = "not recorded",
                     std::string_view lack_after = "not recorded") {
  const auto text = [](const std::set<std::string>& values, std::string_view lack) {
    return values.empty() ? std::string(lack) : join({values.begin(), values.end()}, ", ");
  };
  for (const auto& [name, values] : after) before.try_emplace(name);
  for (const auto& [name, values] : before) {
    if (values != after[name])
      found.push_back({name, text(values, lack_before), text(after[name], lack_after)});
  }
}

// Values by name and source: two sources' figures of one name are not the same quantity.
auto device_signals(const Report& report) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> values;
  for (const Signal& signal : report.signals) {
    if (signal.kernel.empty() && signal.value)
      values[{signal.name, signal.source}].push_back(signal_value_text(signal));
  }
  return values;
}

}  // namespace

std::vector<Difference> setup_differences(const Report& before, const Report& after) {
  std::vector<Difference> found;
  add_differences(found, gpus_of(before), gpus_of(after));
  add_differences(found, versions_of(before), versions_of(after));
  add_differences(found, variables_of(before), variables_of(after), lack_of_variable(before),
                  lack_of_variable(after));
  return found;
}

std::vector<Difference> signal_differences(const Report& before, const Report& after) {
  std::vector<Difference> found;
  auto later = device_signals(after);
  for (const auto& [key, values] : device_signals(before)) {
    if (values.size() == 1 && later[key].size() == 1 && values != later[key]) {
      found.push_back({key.first, values.front(), later[key].front()});
    }
  }
  return found;
}

}  // namespace tcwatch::diff
