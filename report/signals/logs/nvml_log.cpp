#include "report/signals/logs/nvml_log.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "gpus/catalogue.hpp"
#include "report/signals/logs/series.hpp"

namespace tcwatch {
namespace {

using namespace counters;

constexpr std::string_view kMagic = "tcwatch-nvml,";
constexpr int kVersion = 1;
constexpr std::int64_t kLongestRunMs = 1'000'000'000'000;

// Named as in NvmlValue.
constexpr Field kNvmlFields[] = {
    {"utilization", Quantity::gpu_activity, Unit::fraction, "nvml utilisation"},
    {"engine", Quantity::gpu_activity, Unit::fraction, "nvml GPM graphics utilisation"},
    {"sm", Quantity::sm_activity, Unit::fraction, "nvml GPM SM utilisation"},
    {"occupancy", Quantity::achieved_occupancy, Unit::fraction, "nvml GPM SM occupancy"},
    {"tensor", Quantity::tensor_activity, Unit::fraction, "nvml GPM tensor utilisation"},
    {"dram", Quantity::dram_activity, Unit::fraction, "nvml GPM DRAM utilisation"},
    {"power", Quantity::power, Unit::watts, "nvml power usage"},
};

std::string text_cell(std::string_view text) {
  std::string cell = "\"";
  for (const char c : printable(text)) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

Run run_from(const Row& header, const std::string& path) {
  if (parse_integer(header[1]) != kVersion) {
    throw Error("{} holds NVML samples of version {}, and this tcwatch reads version {}. Upgrade tcwatch",
                path, quoted_cell(header[1]), kVersion);
  }
  Run run = run_of(SourceKind::nvml, path);
  run.sources[0].run_id = header[2];
  run.sources[0].host = header[3];
  run.sources[0].start_time_ns = parse_integer(header[4]);
  return run;
}

// GPM's engine activity stands in where there is no utilisation, as on a MIG instance.
void drop_unmeasured(std::vector<Signal>& signals) {
  std::erase_if(signals, [](const Signal& signal) { return !signal.value; });
  const auto end = std::unique(signals.begin(), signals.end(), [](const Signal& a, const Signal& b) {
    return a.name == b.name && a.device == b.device;
  });
  signals.erase(end, signals.end());
}

}  // namespace

std::string nvml_header_row(const Source& source) {
  return formatted("{}{},{},{},{}\n", kMagic, kVersion, text_cell(source.run_id), text_cell(source.host),
                   source.start_time_ns.value_or(0));
}

std::string nvml_device_row(std::size_t number, const Device& device) {
  return formatted("device,{},{},{},{}\n", number, text_cell(device.uuid), text_cell(device.name),
                   device.capability);
}

std::string nvml_sample_row(std::size_t device, std::int64_t milliseconds, const NvmlSample& sample) {
  std::string row = formatted("sample,{},{}", device, milliseconds);
  for (const std::optional<double>& value : sample) row += value ? formatted(",{:.4f}", *value) : ",";
  return row + '\n';
}

std::string nvml_note_row(const Warning& note) {
  return formatted("note,{},{}\n", note.code, text_cell(note.message));
}

bool is_nvml_log(std::string_view head) {
  return head.starts_with(kMagic);
}

Run read_nvml_log(std::string_view text, const std::string& path) {
  // The job may still be running, with the last row half written.
  Table table{
      .path = path, .headings = {"kind", "device", "time"}, .body = Cursor(text.substr(0, text.rfind('\n')))};
  table.headings.insert(table.headings.end(), kEnumNames<NvmlValue>.begin(), kEnumNames<NvmlValue>.end());
  Row row;
  table.body.take_row(',', row);
  Run run = run_from(row, path);
  SampledLog log(table, kNvmlFields);
  std::map<std::string, Device, std::less<>> devices;
  std::vector<Nanoseconds> times;
  while (table.body.take_row(',', row)) {
    if (row[0] == "note") run.warnings.push_back({std::string(row[1]), std::string(row[2])});
    if (row[0] == "device") {
      devices[std::string(row[1])] = {
          .name = std::string(row[3]),
          .capability = gpus::checked_capability(parse_integer(row[4]).value_or(0)),
          .uuid = std::string(row[2]),
          .host = run.sources[0].host};
    }
    if (row[0] != "sample") continue;
    const auto device = devices.find(row[1]);
    const std::int64_t milliseconds = parse_integer(row[2]).value_or(-1);
    if (device == devices.end() || milliseconds < 0 || milliseconds > kLongestRunMs) {
      log.reject(row, "it has no known device and time");
    } else if (log.add(row, device->second,
                       device->second.uuid.starts_with("MIG-") ? SignalScope::mig_instance
                                                               : SignalScope::device)) {
      times.push_back(milliseconds * 1'000'000);
    }
  }
  if (!times.empty()) log.finish(run, Clock::periods, times);
  drop_unmeasured(run.signals);
  return run;
}

}  // namespace tcwatch
