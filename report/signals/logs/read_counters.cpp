#include "report/signals/logs/read_counters.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/import/rows/cells.hpp"
#include "report/signals/logs/nvml_log.hpp"
#include "report/signals/logs/tools.hpp"

namespace tcwatch {
namespace {

using namespace counters;

const Tool* const kTools[] = {&kNsightCompute, &kNvidiaSmi, &kDcgm};

// Without one of these a line is no header, which spares parsing most lines.
constexpr std::string_view kHeaderWords[] = {"kernel",  "entity",  "utilization.", "power.",
                                             "memory.", "clocks.", "temperature."};

// Nsight Compute's own lines, which with the program's output can put its header far down the file.
constexpr std::string_view kProfilerLine = "==PROF==";

struct Found {
  const Tool* tool;
  Table table;
};

std::optional<Found> find_header(std::string_view text) {
  for (Cursor cursor(text); !cursor.at_end();) {
    const Cursor start = cursor;
    const std::string_view line = cursor.take_line();
    const std::string lower = to_lower(line);
    if (std::ranges::none_of(kHeaderWords, [&](std::string_view word) { return contains(lower, word); }))
      continue;
    const char separator = std::ranges::max(
        kSeparators, {}, [&](char candidate) { return row_of(line, candidate).cells.size(); });
    const Row row = row_of(line, separator);
    for (const Tool* tool : kTools) {
      if (auto headings = tool->header(row))
        return Found{tool, {.headings = std::move(*headings), .separator = separator, .body = start}};
    }
  }
  return std::nullopt;
}

// A file may be the end of a longer log: the header that repeats below then serves the rows above it too.
void include_rows_above(std::string_view text, Found& found) {
  for (Cursor cursor(text); !cursor.at_end();) {
    const Cursor start = cursor;
    const Row row = row_of(cursor.take_line(), found.table.separator);
    if (found.tool->header(row)) return;
    if (found.tool->is_data(row)) {
      found.table.body = start;
      return;
    }
  }
}

// The first row of a file without a header. A decimal comma must not be taken for the separator.
struct FirstRow {
  char separator;
  Row row;
};

FirstRow first_row(std::string_view text) {
  FirstRow first{','};
  for (const char separator : {';', '\t', ','}) {
    first.separator = separator;
    if (Cursor(text).take_row(separator, first.row) && first.row.cells.size() > 1) break;
  }
  return first;
}

const Tool* tool_by_data(const Row& row) {
  const auto* found = std::ranges::find_if(
      kTools, [&](const Tool* tool) { return !row.cells.empty() && tool->is_data(row); });
  return found == std::end(kTools) ? nullptr : *found;
}

Found with_columns(std::string_view text, const std::string& path, std::string_view columns) {
  const FirstRow first = first_row(text);
  const Tool* tool = tool_by_data(first.row);
  if (columns.empty() && tool == nullptr) {
    throw Error(
        "{} has Nsight Compute's messages, and no table. Export one with: ncu --import FILE --csv --page raw",
        path);
  }
  if (columns.empty()) {
    throw Error(
        "{} looks like {} output without its header. Name the columns in order with --columns, such as: "
        "--columns {}. The first row is: {}",
        path, tool->name, tool->example_columns(first.row),
        printable(shortened(join(first.row.cells, ", "), 120)));
  }
  Row given = row_of(columns, ',');
  if (tool == &kDcgm) given.cells.insert(given.cells.begin(), "#Entity");
  for (const Tool* candidate : kTools) {
    auto headings = candidate->header(given);
    if (!headings) continue;
    if (candidate == &kNvidiaSmi && headings->size() != first.row.cells.size()) {
      throw Error("--columns names {}, and the first row of {} has {}", counted(headings->size(), "column"),
                  path, first.row.cells.size());
    }
    return {candidate,
            {.headings = std::move(*headings), .separator = first.separator, .body = Cursor(text)}};
  }
  throw Error(
      "--columns names no column that tcwatch reads. Give the fields as the tool was given them, such as: "
      "--columns {}",
      (tool != nullptr ? *tool : kNvidiaSmi).example_columns(first.row));
}

}  // namespace

bool is_counter_log(std::string_view head, std::string_view columns) {
  if (is_nvml_log(head)) return true;
  if (contains(head, {"\0", 1}) || trim(head).starts_with('{')) return false;
  if (contains(head, kProfilerLine) || find_header(head)) return true;
  const Row row = first_row(head).row;
  const auto is_number = [](const std::string& cell) {
    return NumberFormat(';').parse(measure_of(cell).digits).has_value();
  };
  return tool_by_data(row) != nullptr || (!columns.empty() && std::ranges::any_of(row.cells, is_number));
}

Run read_counter_log(std::string_view text, const std::string& path, std::string_view columns) {
  if (is_nvml_log(text)) return read_nvml_log(text, path);
  std::optional<Found> found = find_header(text);
  if (found) {
    include_rows_above(text, *found);
  } else {
    found = with_columns(text, path, columns);
  }
  found->table.path = path;
  found->table.whole = text;
  return found->tool->read(found->table);
}

}  // namespace tcwatch
