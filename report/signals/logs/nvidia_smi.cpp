// `nvidia-smi --query-gpu=... --format=csv`, with or without units.
#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "gpus/catalogue.hpp"
#include "report/signals/logs/series.hpp"
#include "report/signals/logs/tools.hpp"

namespace tcwatch::counters {
namespace {

constexpr Field kSmiFields[] = {
    {"utilization.gpu", Quantity::gpu_activity, Unit::percent, "nvidia-smi utilization.gpu"},
    {"power.draw|power.draw.average|power.draw.instant", Quantity::power, Unit::watts,
     "nvidia-smi power.draw"},
};

// How the fields begin by which a header is known.
constexpr std::string_view kFieldGroups[] = {"utilization.gpu", "utilization.memory", "power.draw",
                                             "memory.used",     "memory.total",       "clocks.current",
                                             "temperature.gpu"};

// What a value in each unit most often is, the first time and afterwards.
constexpr std::string_view kUsualFields[][3] = {{"%", "utilization.gpu", "utilization.memory"},
                                                {"W", "power.draw", "power.limit"},
                                                {"MiB", "memory.used", "memory.total"},
                                                {"MHz", "clocks.current.sm", "clocks.current.memory"}};

constexpr std::size_t kStampLength = std::string_view("2026/04/25 16:06:06.780").size();

// Rows closer than this are one round over several GPUs.
constexpr Nanoseconds kSameRound = 20'000'000;

std::optional<std::vector<std::string>> smi_header(const Row& row) {
  const auto is_field = [](const std::string& cell) {
    const std::string lower = to_lower(cell);
    return std::ranges::any_of(kFieldGroups,
                               [&](std::string_view group) { return lower.starts_with(group); });
  };
  if (std::ranges::none_of(row.cells, is_field)) return std::nullopt;
  std::vector<std::string> headings;
  for (const std::string_view cell : row.cells) {
    headings.push_back(to_lower(trim(cell.substr(0, cell.find('[')))));
    if (headings.back().find_first_of(",;\t=") != std::string::npos) return std::nullopt;
  }
  return headings;
}

const auto* usual_fields(std::string_view cell) {
  const Measure measure = measure_of(cell);
  const auto* found =
      std::ranges::find(kUsualFields, measure.unit, [](const auto& fields) { return fields[0]; });
  const bool spaced = cell.size() > measure.digits.size() + measure.unit.size();
  return found != std::end(kUsualFields) && spaced && parse_number(measure.digits) ? *found : nullptr;
}

bool is_smi_data(const Row& row) {
  const bool stamped = row.cells.size() > 1 && row[0].size() == kStampLength && row[0][4] == '/' &&
                       parse_times({row.cells[0]});
  return stamped || std::ranges::any_of(row.cells, usual_fields);
}

// A guess, for the user to check against the query.
std::string example_columns(const Row& row) {
  if (std::ranges::none_of(row.cells, usual_fields)) return "timestamp,utilization.gpu,power.draw";
  std::vector<std::string> names;
  for (const std::string& cell : row.cells) {
    if (const auto* fields = usual_fields(cell)) {
      names.emplace_back(fields[std::ranges::count(names, fields[1]) == 0 ? 1 : 2]);
    } else {
      names.emplace_back(parse_times({cell}) ? "timestamp" : "other");
    }
  }
  return join(names, ",");
}

class SmiReader {
 public:
  explicit SmiReader(const Table& table) : table_(table), log_(table, kSmiFields) {}

  Run read() {
    Row row;
    for (Cursor rows = table_.body; rows.take_row(table_.separator, row) && !log_.observe(row);) {
    }
    for (Cursor rows = table_.body; rows.take_row(table_.separator, row);) add_row(row);
    Run run = run_of(SourceKind::nvidia_smi, table_.path);
    const auto times = time_ ? parse_times(stamps_) : std::nullopt;
    log_.finish(run, times ? Clock::instants : Clock::none, times.value_or(std::vector<Nanoseconds>()));
    for (Device& device : run.devices) {
      const gpus::Gpu* gpu = gpus::identify(device.name);
      if (device.capability == 0 && gpu != nullptr) device.capability = gpu->capability;
    }
    if (time_ && !times) {
      run.warnings.push_back(
          {"unreadable_times", formatted("The times in {}, such as {}, are not all given to the second, so "
                                         "the log's length is not known.",
                                         table_.path, quoted_cell(stamps_[0]))});
    }
    if (times && !index_ && !uuid_ && !bus_ && interleaved(*times)) {
      run.warnings.push_back(
          {"gpus_mixed", formatted("{} seems to hold several GPUs, and has no column that tells them apart, "
                                   "so their figures are averaged. Add index or uuid to --query-gpu.",
                                   table_.path)});
    }
    return run;
  }

 private:
  void add_row(const Row& row) {
    const std::size_t expected = table_.headings.size();
    // A spreadsheet leaves an empty last cell out, whereas a row that was cut short ends anywhere.
    const bool whole = row.cells.size() == expected || (row.cells.size() + 1 == expected && expected > 2);
    if (const auto headings = smi_header(row)) {
      require_same_header(table_, *headings, row);
    } else if (!whole) {
      log_.reject(row, formatted("it has {} for {}", counted(row.cells.size(), "value"),
                                 counted(expected, "column")));
    } else if (log_.add(row, device_of(row)) && time_) {
      stamps_.emplace_back(row[time_]);
    }
  }

  Device device_of(const Row& row) {
    Device device{.name = std::string(row[name_]),
                  .capability = gpus::parse_capability(row[capability_]).value_or(0),
                  .uuid = std::string(row[uuid_])};
    if (const auto index = parse_number(row[index_]); index && *index >= 0 && *index < 1e6) {
      device.ordinal = static_cast<int>(*index);
    } else if (bus_) {
      device.ordinal = buses_.emplace(row[bus_], buses_.size()).first->second;
    }
    return device;
  }

  static bool interleaved(const std::vector<Nanoseconds>& times) {
    std::size_t close = 0;
    for (std::size_t i = 1; i < times.size(); ++i) close += times[i] - times[i - 1] < kSameRound ? 1 : 0;
    return close * 3 > times.size() && times.back() - times.front() > 2 * kSameRound * std::ssize(times);
  }

  const Table& table_;
  SampledLog log_;
  const std::optional<std::size_t> time_ = table_.column("timestamp");
  const std::optional<std::size_t> index_ = table_.column("index");
  const std::optional<std::size_t> uuid_ = table_.column("uuid|gpu_uuid");
  const std::optional<std::size_t> bus_ = table_.column("pci.bus_id|gpu_bus_id|serial|gpu_serial");
  const std::optional<std::size_t> name_ = table_.column("name|gpu_name");
  const std::optional<std::size_t> capability_ = table_.column("compute_cap");
  std::map<std::string, int> buses_;
  std::vector<std::string> stamps_;
};

}  // namespace

const Tool kNvidiaSmi = {"nvidia-smi", smi_header, is_smi_data, example_columns,
                         [](const Table& table) { return SmiReader(table).read(); }};

}  // namespace tcwatch::counters
