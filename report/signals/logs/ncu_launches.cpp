#include "report/signals/logs/ncu_launches.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "gpus/catalogue.hpp"

#include "report/import/rows/cells.hpp"

namespace tcwatch::counters {

using namespace rows;
namespace {

using enum Metric;

struct MetricNames {
  Metric metric;
  std::string_view names;  // the raw page's, the best first, then the details page's; separated by `|`
};

constexpr MetricNames kMetrics[] = {
    {duration, "gpu__time_duration.sum|gpu__time_duration.avg|duration"},
    {registers, "launch__registers_per_thread|registers per thread"},
    {static_shared, "launch__shared_mem_per_block_static|static shared memory per block"},
    {dynamic_shared, "launch__shared_mem_per_block_dynamic|dynamic shared memory per block"},
    {sm_count, "device__attribute_multiprocessor_count|launch__sm_count|# sms"},
    {theoretical_occupancy, "sm__maximum_warps_per_active_cycle_pct|theoretical occupancy"},
    {achieved_occupancy, "sm__warps_active.avg.pct_of_peak_sustained_active|achieved occupancy"},
    {eligible_warps, "smsp__warps_eligible.avg.per_cycle_active|eligible warps per scheduler"},
    {issue_slot_use,
     "smsp__issue_active.avg.pct_of_peak_sustained_active|sm__inst_issued.avg.pct_of_peak_sustained_active|"
     "issue slots busy|one or more eligible"},
    {dram_activity,
     "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed|dram__throughput.avg.pct_of_peak_sustained_"
     "elapsed|dram throughput"},
    {tensor_pipe,
     "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active|sm__pipe_tensor_cycles_active_v2.avg."
     "pct_of_peak_sustained_active|sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed|sm__pipe_"
     "tensor_cycles_active_v2.avg.pct_of_peak_sustained_elapsed|sm__pipe_tensor_cycles_active_realtime.avg."
     "pct_of_peak_sustained_elapsed|sm__inst_executed_pipe_tensor.avg.pct_of_peak_sustained_active|tensor "
     "(all)|sm: pipe tensor cycles active"},
    {limit_warps, "launch__occupancy_limit_warps|block limit warps"},
    {limit_registers, "launch__occupancy_limit_registers|block limit registers"},
    {limit_shared_memory, "launch__occupancy_limit_shared_mem|block limit shared mem"},
    {limit_blocks, "launch__occupancy_limit_blocks|block limit sm"},
    {limit_barriers, "launch__occupancy_limit_barriers|block limit barriers"},
};

// Nsight Compute scales by thousands, bytes too.
constexpr std::pair<std::string_view, double> kScales[] = {
    {"%", 0.01},      {"ns", 1},  {"nsecond", 1},  {"us", 1e3}, {"usecond", 1e3}, {"ms", 1e6},
    {"msecond", 1e6}, {"s", 1e9}, {"second", 1e9}, {"byte", 1}, {"kbyte", 1e3},   {"mbyte", 1e6},
};

constexpr double kLongestLaunchNs = 1e13;
constexpr double kLargestCount = 1e9;
constexpr double kLargestFraction = 2;  // a ratio of counters from separate passes can pass 1

struct Known {
  Metric metric;
  std::size_t rank;  // the lowest is the best
};

std::optional<Known> look_up(std::string_view heading) {
  // "TPC.TriageCompute.sm__..."
  if (const auto unit = heading.find("__"); unit != std::string_view::npos)
    heading.remove_prefix(heading.rfind('.', unit) + 1);
  for (const auto& [metric, names] : kMetrics) {
    const auto alternatives = split(names, '|');
    const auto found = std::ranges::find(alternatives, heading);
    if (found != alternatives.end())
      return Known{metric, static_cast<std::size_t>(found - alternatives.begin())};
  }
  const bool pipe = (contains(heading, "_pipe_tensor") || contains(heading, "_pipe_tc_")) &&
                    contains(heading, ".avg.pct_of_peak");
  if (pipe || heading.starts_with("tensor (")) return Known{tensor_pipe_part, 0};
  return std::nullopt;
}

bool is_fraction(Metric metric) {
  return metric >= theoretical_occupancy && metric <= tensor_pipe_part && metric != eligible_warps;
}

// "(128, 1, 1)"
std::array<std::uint32_t, 3> extents_of(std::string_view cell) {
  std::array<std::uint32_t, 3> extents{};
  const auto parts = split(cell.size() > 2 ? cell.substr(1, cell.size() - 2) : "", ',');
  if (parts.size() != extents.size()) return extents;
  std::ranges::transform(parts, extents.begin(), [](std::string_view part) {
    return static_cast<std::uint32_t>(parse_integer(trim(part)).value_or(0));
  });
  return extents;
}

// A spreadsheet makes "9" or "9,0" of "9.0".
int capability_of(std::string_view cell) {
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  return gpus::checked_capability(std::lround(std::clamp(parse_number(text).value_or(0), 0.0, 100.0) * 10));
}

class LaunchReader {
 public:
  explicit LaunchReader(const Table& table) : table_(table), numbers_(table.separator) {
    for (std::size_t column = 0; !metric_name_ && column < table.headings.size(); ++column) {
      if (const auto known = look_up(table.headings[column])) metric_columns_.emplace_back(column, *known);
    }
  }

  std::vector<ProfiledLaunch> read(Run& run) {
    Row row;
    for (Cursor rows = table_.body; !numbers_.decided() && rows.take_row(table_.separator, row);) {
      numbers_.observe(measure_of(row[metric_value_]).digits);
      for (const auto& [column, known] : metric_columns_) numbers_.observe(measure_of(row[column]).digits);
    }
    for (Cursor rows = table_.body; rows.take_row(table_.separator, row);) {
      const bool of_launch = parse_integer(row[id_]).has_value();
      const bool cut = of_launch && (rows.cut_short() || (row.unterminated && lacks_cells(row)));
      if (cut && row[rule_].empty()) {
        tally_.reject(row, "it is cut short");
      } else {
        add_row(row);
      }
      cut_short_ |= cut;
      if (of_launch && !cut) fewest_cells_ = std::min(fewest_cells_, row.cells.size());
    }
    tally_.settle(run);
    // A row that ends inside its first cell is empty.
    const std::string_view last_line = table_.whole.substr(table_.whole.find_last_of("\r\n") + 1);
    cut_short_ |= last_line.starts_with('"') && std::ranges::count(last_line, '"') == 1;
    if (cut_short_ || last_launch_lacks_metrics()) {
      run.sources.front().complete = false;
      run.warnings.push_back(
          {"incomplete",
           formatted("The profile {} is cut short, so later launches may be missing.", table_.path)});
    }
    return std::move(launches_);
  }

 private:
  bool lacks_cells(const Row& row) const {
    return row.cells.size() <
           std::min(fewest_cells_, metric_value_ ? *metric_value_ + 1 : table_.headings.size());
  }

  // The details page has a row for each metric, and collects the same ones for every launch.
  bool last_launch_lacks_metrics() const {
    if (!metric_name_ || !id_ || launches_.size() < 2) return false;
    return std::ranges::any_of(kEnumValues<Metric>, [&](Metric metric) {
      const auto lacks = [metric](const ProfiledLaunch& launch) {
        return launch.readings[metric].metric.empty();
      };
      return lacks(launches_.back()) && std::ranges::count_if(launches_, lacks) == 1;
    });
  }

  void add_row(const Row& row) {
    if (heading_of(row[kernel_]) == "kernel name") {
      require_same_header(table_, ncu_header(row).value_or(std::vector<std::string>()), row);
      index_.clear();
    } else if (row[id_].empty() && row[kernel_].empty()) {
      if (launches_.empty() && units_.cells.empty()) units_ = row;
    } else if (!row[kernel_].empty() && (!id_ || numbers_.parse(row[id_]))) {
      // What is left is the program's own output.
      add_metrics(row);
    }
  }

  void add_metrics(const Row& row) {
    try {
      const std::size_t launch = launch_of(row);
      for (const auto& [column, known] : metric_columns_)
        set(launch, known, table_.headings[column], units_[column], row[column]);
      if (metric_name_) {
        const auto [entry, is_new] = known_names_.try_emplace(std::string(row[metric_name_]));
        if (is_new) entry->second = look_up(heading_of(entry->first));
        if (entry->second) set(launch, *entry->second, entry->first, row[metric_unit_], row[metric_value_]);
        if (entry->first == kDeviceName) launches_[launch].device.name = row[metric_value_];
      }
      tally_.accept();
    } catch (const Error& error) {
      tally_.reject(row, error.what());
    }
  }

  std::size_t launch_of(const Row& row) {
    const std::string key = id_            ? formatted("{}|{}", row[id_], row[process_])
                            : metric_name_ ? std::string(row[kernel_])
                                           : std::to_string(row.line);
    const auto [entry, is_new] = index_.emplace(key, launches_.size());
    if (!is_new) return entry->second;
    ProfiledLaunch launch{.kernel = std::string(row[kernel_]),
                          .grid = extents_of(row[grid_]),
                          .block = extents_of(row[block_])};
    launch.device = {.name = std::string(row[device_name_]), .capability = capability_of(row[capability_])};
    if (const auto ordinal = parse_integer(row[device_])) launch.device.ordinal = static_cast<int>(*ordinal);
    launches_.push_back(std::move(launch));
    ranks_.emplace_back();
    return entry->second;
  }

  void set(std::size_t launch, Known known, std::string_view name, std::string_view unit,
           std::string_view cell) {
    Reading& held = launches_[launch].readings[known.metric];
    std::size_t& rank = ranks_[launch][known.metric];
    const auto value =
        is_missing(cell) ? std::nullopt : std::optional(value_of(known.metric, name, unit, cell));
    const bool better =
        known.metric == tensor_pipe_part ? value > held.value : value && (!held.value || known.rank < rank);
    if (!held.metric.empty() && !better) return;
    held = {std::string(name), value};
    rank = known.rank;
  }

  double value_of(Metric metric, std::string_view name, std::string_view unit, std::string_view cell) const {
    // A metric with instances lists them after its value.
    const auto [digits, suffix] = measure_of(trim(cell.substr(0, cell.find_first_of("({"))));
    const std::string scale_name = to_lower(suffix.empty() ? unit.substr(0, unit.find('/')) : suffix);
    const auto* scale = std::ranges::find(kScales, scale_name, &std::pair<std::string_view, double>::first);
    const bool scaled = scale != std::end(kScales);
    if (metric == duration && !scaled)
      throw Error("{} has the unit {}, which is not a time. Keep the units that ncu writes", name,
                  quoted_cell(unit));
    const double value = numbers_.parse(digits).value_or(-1) * (is_fraction(metric) ? 0.01
                                                                : scaled            ? scale->second
                                                                                    : 1);
    const double largest = metric == duration    ? kLongestLaunchNs
                           : is_fraction(metric) ? kLargestFraction
                                                 : kLargestCount;
    if (value < 0 || value > largest) throw Error("{} cannot be {}", name, quoted_cell(cell));
    return is_fraction(metric) ? std::min(value, 1.0) : value;
  }

  static constexpr std::string_view kDeviceName = "device__attribute_display_name";

  const Table& table_;
  const std::optional<std::size_t> id_ = table_.column("id");
  const std::optional<std::size_t> process_ = table_.column("process id");
  const std::optional<std::size_t> kernel_ = table_.column("kernel name");
  const std::optional<std::size_t> block_ = table_.column("block size");
  const std::optional<std::size_t> grid_ = table_.column("grid size");
  const std::optional<std::size_t> device_ = table_.column("device|device__attribute_device_index");
  const std::optional<std::size_t> device_name_ = table_.column(kDeviceName);
  const std::optional<std::size_t> capability_ = table_.column("cc");
  const std::optional<std::size_t> metric_name_ = table_.column("metric name");
  const std::optional<std::size_t> metric_unit_ = table_.column("metric unit");
  const std::optional<std::size_t> metric_value_ = table_.column("metric value");
  const std::optional<std::size_t> rule_ = table_.column("rule name");
  std::vector<std::pair<std::size_t, Known>> metric_columns_;  // of the raw page
  std::map<std::string, std::optional<Known>> known_names_;    // of the details page
  Row units_;
  NumberFormat numbers_;
  RowTally tally_;
  std::size_t fewest_cells_ = SIZE_MAX;  // of the launches' rows so far
  bool cut_short_ = false;
  std::map<std::string, std::size_t> index_;
  std::vector<ProfiledLaunch> launches_;
  std::vector<EnumArray<Metric, std::size_t>> ranks_;
};

}  // namespace

std::optional<std::vector<std::string>> ncu_header(const Row& row) {
  std::vector<std::string> headings;
  std::ranges::transform(row.cells, std::back_inserter(headings), heading_of);
  const auto is_metric = [](const std::string& heading) {
    return heading == "metric name" || contains(heading, "__");
  };
  if (std::ranges::count(headings, "kernel name") == 0 || std::ranges::none_of(headings, is_metric))
    return std::nullopt;
  return headings;
}

std::vector<ProfiledLaunch> read_launches(const Table& table, Run& run) {
  if (table.column("metric name") && !table.column("metric value")) {
    throw Error("{} has no Metric Value column. Export it again without --print-summary", table.path);
  }
  return LaunchReader(table).read(run);
}

}  // namespace tcwatch::counters
