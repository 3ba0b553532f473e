#include "report/signals/logs/dcgm_exporter.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/signals/logs/series.hpp"

namespace tcwatch {
namespace {

using namespace counters;

constexpr std::string_view kMetricPrefix = "DCGM_FI_";
constexpr double kSmallestBlank = 0x7ffffff0;  // DCGM writes such numbers for "no value"

// clang-format off
constexpr Field kMetrics[] = {
    {"DCGM_FI_PROF_GR_ENGINE_ACTIVE", Quantity::gpu_activity, Unit::fraction, "DCGM_FI_PROF_GR_ENGINE_ACTIVE"},
    {"DCGM_FI_DEV_GPU_UTIL", Quantity::gpu_activity, Unit::percent, "DCGM_FI_DEV_GPU_UTIL"},
    {"DCGM_FI_PROF_SM_ACTIVE", Quantity::sm_activity, Unit::fraction, "DCGM_FI_PROF_SM_ACTIVE"},
    {"DCGM_FI_PROF_SM_OCCUPANCY", Quantity::achieved_occupancy, Unit::fraction, "DCGM_FI_PROF_SM_OCCUPANCY"},
    {"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", Quantity::tensor_activity, Unit::fraction, "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE"},
    {"DCGM_FI_PROF_DRAM_ACTIVE", Quantity::dram_activity, Unit::fraction, "DCGM_FI_PROF_DRAM_ACTIVE"},
    {"DCGM_FI_DEV_POWER_USAGE", Quantity::power, Unit::watts, "DCGM_FI_DEV_POWER_USAGE"},
    // From 4.9.
    {"DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO", Quantity::gpu_activity, Unit::fraction, "DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO"},
    {"DCGM_FI_DEV_GPU_UTIL_RATIO", Quantity::gpu_activity, Unit::fraction, "DCGM_FI_DEV_GPU_UTIL_RATIO"},
    {"DCGM_FI_PROF_SM_UTIL_RATIO", Quantity::sm_activity, Unit::fraction, "DCGM_FI_PROF_SM_UTIL_RATIO"},
    {"DCGM_FI_PROF_SM_OCCUPANCY_RATIO", Quantity::achieved_occupancy, Unit::fraction, "DCGM_FI_PROF_SM_OCCUPANCY_RATIO"},
    {"DCGM_FI_PROF_TENSOR_UTIL_RATIO", Quantity::tensor_activity, Unit::fraction, "DCGM_FI_PROF_TENSOR_UTIL_RATIO"},
    {"DCGM_FI_PROF_DRAM_UTIL_RATIO", Quantity::dram_activity, Unit::fraction, "DCGM_FI_PROF_DRAM_UTIL_RATIO"},
    {"DCGM_FI_DEV_BOARD_POWER_WATTS", Quantity::power, Unit::watts, "DCGM_FI_DEV_BOARD_POWER_WATTS"},
};
// clang-format on

struct Sample {
  std::string_view metric;
  std::map<std::string, std::string> labels;  // by name in lower case
  std::string_view value;                     // empty if the line is damaged

  // The first that is set. Prometheus and releases of the exporter rename some.
  std::string label(std::string_view names) const {
    for (const std::string_view name : split(names, '|')) {
      const auto found = labels.find(std::string(name));
      if (found != labels.end() && !found->second.empty()) return valid_utf8(found->second);
    }
    return {};
  }
};

// Takes `name="value",` from the front. False if there is none.
bool take_label(std::string_view& rest, Sample& sample) {
  const std::size_t equals = rest.find_first_of("=}");
  if (equals == std::string_view::npos || !rest.substr(equals).starts_with("=\"")) return false;
  std::string& value = sample.labels[to_lower(trim(rest.substr(0, equals)))];
  std::size_t at = equals + 2;
  for (; at < rest.size() && rest[at] != '"'; ++at) {
    if (rest[at] == '\\' && at + 1 < rest.size()) ++at;
    value += rest[at];
  }
  rest = trim(rest.substr(std::min(at + 1, rest.size())));
  if (rest.starts_with(',')) rest = trim(rest.substr(1));
  return true;
}

// Whatever stands before the metric's name, such as a logger's prefix, is passed over.
std::optional<Sample> sample_in(std::string_view line) {
  const std::size_t start = line.find(kMetricPrefix);
  const std::size_t brace = line.find_first_of("{ \t", start);
  if (brace == std::string_view::npos || line[brace] != '{') return std::nullopt;
  Sample sample{line.substr(start, brace - start)};
  std::string_view rest = line.substr(brace + 1);
  while (take_label(rest, sample)) {
  }
  if (rest.starts_with('}')) {
    rest = trim(rest.substr(1));
    sample.value = rest.substr(0, rest.find_first_of(" \t"));  // a time stamp may follow
  }
  return sample.labels.empty() ? std::nullopt : std::optional(sample);
}

// An instance's `UUID` is that of its whole GPU.
Device device_of(const Sample& sample) {
  Device device{.name = sample.label("modelname"),
                .uuid = sample.label("uuid"),
                .host = sample.label("hostname|kubernetes_node|instance")};
  if (const auto index = parse_integer(sample.label("gpu")); index >= 0 && index < INT16_MAX)
    device.ordinal = static_cast<int>(*index);
  if (const std::string instance = sample.label("gpu_i_id"); !instance.empty()) {
    device.name = trim(formatted("{} MIG {} #{}", device.name, sample.label("gpu_i_profile"), instance));
    device.uuid.clear();
  }
  return device;
}

// A GPU or a MIG instance, with a row of values for each scrape.
struct Entity {
  Device device;
  SignalScope scope;
  std::vector<Row> scrapes;
  std::set<std::string> pods;
  std::set<std::string> in_last_scrape;

  // A shared GPU's reading is listed once for each pod, so another scrape begins with a repeated series or
  // another value.
  void add(const Sample& sample, std::size_t column, std::size_t line) {
    const std::string pod = sample.label("exported_pod|pod|pod_name");
    const std::string space = sample.label("exported_namespace|namespace|pod_namespace");
    const std::string owner = space.empty() || pod.empty() ? pod : formatted("{}/{}", space, pod);
    if (!owner.empty()) pods.insert(owner);
    const std::string series =
        formatted("{} {} {}", column, owner, sample.label("exported_container|container|container_name"));
    const auto differs = [&](const std::string& known) { return !known.empty() && known != sample.value; };
    if (scrapes.empty() || in_last_scrape.contains(series) || differs(scrapes.back().cells[column])) {
      scrapes.push_back({line, std::vector<std::string>(std::size(kMetrics))});
      in_last_scrape.clear();
    }
    in_last_scrape.insert(series);
    if (!(parse_number(sample.value) >= kSmallestBlank)) scrapes.back().cells[column] = sample.value;
  }
};

}  // namespace

bool has_dcgm_metrics(std::string_view text) {
  if (!contains(text, kMetricPrefix)) return false;
  for (Cursor cursor(text); !cursor.at_end();) {
    // A query in a dashboard or an alert has labels too, but no value.
    if (const auto sample = sample_in(cursor.take_line()); sample && parse_number(sample->value)) return true;
  }
  return false;
}

Run read_dcgm_metrics(std::string_view text, const std::string& path) {
  Table table{.path = path, .headings = std::vector<std::string>(std::size(kMetrics)), .body = Cursor(text)};
  std::vector<Entity> entities;
  std::map<std::string, std::size_t> places;
  std::vector<std::size_t> damaged_lines;
  for (std::size_t line = 1; !table.body.at_end(); ++line) {
    const auto sample = sample_in(table.body.take_line());
    const auto* metric = std::ranges::find(kMetrics, sample ? sample->metric : "", &Field::headings);
    if (!sample || metric == std::end(kMetrics)) continue;
    if (sample->value.empty()) {
      damaged_lines.push_back(line);
      continue;
    }
    const std::size_t column = metric - kMetrics;
    table.headings[column] = metric->headings;
    const Device device = device_of(*sample);
    const auto [place, is_new] = places.try_emplace(key_of(device), entities.size());
    const bool instance = !sample->label("gpu_i_id").empty();
    if (is_new) entities.push_back({device, instance ? SignalScope::mig_instance : SignalScope::device});
    entities[place->second].add(*sample, column, line);
  }

  SampledLog log(table, kMetrics);
  for (const Entity& entity : entities) {
    for (const Row& row : entity.scrapes) log.add(row, entity.device, entity.scope);
  }
  for (const std::size_t line : damaged_lines) log.reject({line}, "it ends before its value");
  Run run = run_of(SourceKind::dcgm, path);
  log.finish(run, Clock::none);
  for (Signal& signal : run.signals) {
    const auto& pods = entities[places.at(key_of(run.devices[signal.device.value_or(0)]))].pods;
    if (!pods.empty()) signal.source += formatted(" (pod {})", first_few({pods.begin(), pods.end()}));
  }
  return run;
}

}  // namespace tcwatch
