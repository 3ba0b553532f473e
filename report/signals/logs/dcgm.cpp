// `dcgmi dmon`: columns padded with spaces, under a two-line header that repeats.
#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/signals/logs/series.hpp"
#include "report/signals/logs/tools.hpp"

namespace tcwatch::counters {
namespace {

constexpr Field kDcgmFields[] = {
    {"1001|gract", Quantity::gpu_activity, Unit::fraction, "dcgm field 1001 (GRACT)"},
    {"203|gputl", Quantity::gpu_activity, Unit::percent, "dcgm field 203 (GPUTL)"},
    {"1002|smact", Quantity::sm_activity, Unit::fraction, "dcgm field 1002 (SMACT)"},
    {"1003|smocc", Quantity::achieved_occupancy, Unit::fraction, "dcgm field 1003 (SMOCC)"},
    {"1004|tenso", Quantity::tensor_activity, Unit::fraction, "dcgm field 1004 (TENSO)"},
    {"1005|drama", Quantity::dram_activity, Unit::fraction, "dcgm field 1005 (DRAMA)"},
    {"155|power", Quantity::power, Unit::watts, "dcgm field 155 (POWER)"},
};

// Where cells were split at two spaces, a value such as a GPU's name stays whole.
std::vector<std::string> words_of(const Row& row, std::string_view gap = " ") {
  std::vector<std::string> words;
  for (std::string_view cell : row.cells) {
    do {
      words.emplace_back(cell.substr(0, cell.find(gap)));
      cell = trim(cell.substr(words.back().size()));
    } while (!cell.empty());
  }
  return words;
}

bool is_entity_kind(const std::string& word) {
  const std::string lower = to_lower(word);
  return lower == "gpu" || lower == "gpu-i" || lower == "gpu-ci";
}

struct DcgmEntry {
  Device device;
  SignalScope scope;
  Row values;
};

// Whatever stands before the entity, such as a time stamp that a script added, is passed over.
std::optional<DcgmEntry> entry_of(const Row& row) {
  const std::vector<std::string> words = words_of(row);
  const auto kind = std::ranges::find_if(words, is_entity_kind);
  if (words.end() - kind < 3 || kind[1].size() > 4) return std::nullopt;
  const auto id = parse_integer(kind[1]);
  if (!id) return std::nullopt;
  DcgmEntry entry{
      {.ordinal = static_cast<int>(*id)}, SignalScope::device, {row.line, {kind + 2, words.end()}}};
  if (to_lower(*kind) != "gpu") {
    entry.device = {.name = formatted("{} {}", *kind, *id)};
    entry.scope = SignalScope::mig_instance;
  }
  return entry;
}

std::optional<std::vector<std::string>> dcgm_header(const Row& row) {
  std::vector<std::string> words = words_of(row);
  for (std::string& word : words) word = to_lower(word);
  auto entity = std::ranges::find(words, "#entity");
  if (entity == words.end() && words.size() > 2 && words[0] == "#" && words[1] == "entity")
    entity = words.begin() + 1;
  if (entity == words.end()) return std::nullopt;
  // Text-to-columns leaves a gap above the entity's number.
  words.erase(words.begin(),
              std::find_if(entity + 1, words.end(), [](const std::string& word) { return !word.empty(); }));
  return words;
}

bool is_dcgm_data(const Row& row) {
  const auto entry = entry_of(row);
  return entry && std::ranges::all_of(entry->values.cells, [](const std::string& cell) {
           return cell == "N/A" || parse_number(cell);
         });
}

bool is_units_row(const Row& row) {
  const std::vector<std::string> words = words_of(row);
  return std::ranges::any_of(words, [](const std::string& word) { return to_lower(word) == "id"; });
}

void add_row(const Row& row, const Table& table, SampledLog& log) {
  auto entry = entry_of(row);
  if (!entry) {
    log.reject(row, formatted("{} names no GPU", quoted_cell(row[0])));
    return;
  }
  std::vector<std::string>& values = entry->values.cells;
  const std::size_t expected = table.headings.size();
  if (const auto wide = words_of(row, "  "); values.size() > expected && wide.size() == expected + 1)
    values.assign(wide.begin() + 1, wide.end());
  if (values.size() == expected) {
    log.add(entry->values, entry->device, entry->scope);
  } else {
    log.reject(row,
               formatted("it has {} for {}", counted(values.size(), "value"), counted(expected, "column")));
  }
}

Run read_dcgm(const Table& table) {
  SampledLog log(table, kDcgmFields);
  Row row;
  for (Cursor rows = table.body; rows.take_row(table.separator, row);) {
    if (const auto entry = entry_of(row); entry && log.observe(entry->values)) break;
  }
  for (Cursor rows = table.body; rows.take_row(table.separator, row);) {
    if (const auto headings = dcgm_header(row)) {
      require_same_header(table, *headings, row);
    } else if (!is_units_row(row)) {
      add_row(row, table, log);
    }
  }
  Run run = run_of(SourceKind::dcgm, table.path);
  log.finish(run, Clock::none);
  return run;
}

}  // namespace

const Tool kDcgm = {"dcgmi dmon", dcgm_header, is_dcgm_data,
                    [](const Row&) -> std::string { return "1002,1004,155"; }, read_dcgm};

}  // namespace tcwatch::counters
