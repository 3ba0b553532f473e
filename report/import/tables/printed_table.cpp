#include "report/import/tables/printed_table.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/import/rows/cells.hpp"

namespace tcwatch::tables {
namespace {

using namespace rows;

constexpr double kLargestFigure = 3e16;      // a year of nanoseconds
constexpr double kSpreadsheetError = 0.005;  // of 1.23E+07
constexpr std::string_view kFooterLabel = "cuda time total:";

// Nsight Systems' ellipsis, and the same after a wrong decoding and in a Windows code page.
constexpr std::string_view kEllipses[] = {"\u2026", "\u00e2\u20ac\u00a6", "\ufffd"};
constexpr std::string_view kMemoryOperations[] = {"Memcpy ", "Memset ", "[CUDA mem", "[CUDA Unified Memory"};
// Only the header or the title of another section has these.
constexpr std::string_view kSectionMarks[] = {"Time (%)", "Time(%)", "Total Time",
                                              "Total (",  " ** ",    "Statistics"};

bool has_any(std::string_view text, std::span<const std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

std::string name_in(std::string_view cell) {
  if (cell.size() > 2 && cell.starts_with('`') && cell.ends_with('`')) cell = cell.substr(1, cell.size() - 2);
  std::string name = valid_utf8(cell);
  for (const std::string_view ellipsis : kEllipses) {
    if (name.ends_with(ellipsis)) return name.substr(0, name.size() - ellipsis.size()) + "...";
  }
  return name;
}

class TableReader {
 public:
  TableReader(Columns columns, RowTally& tally)
      : columns_(std::move(columns)), numbers_(columns_.separator), tally_(tally) {}

  // False once the table has ended.
  bool take(std::string_view line, std::size_t number) {
    Row row = columns_.row_of(line);
    row.line = number;
    // nvprof's later sections have the same columns.
    if (columns_.profiler == Profiler::nvprof && !row[columns_.category].empty() &&
        row[columns_.category] != "GPU activities:" && looks_like_row(row))
      return false;
    if (looks_like_row(row)) {
      for (const auto column : {columns_.share, columns_.gpu_time})
        numbers_.observe(measure_of(row[column]).digits);
      rows_.push_back(std::move(row));
      return true;
    }
    if (columns_.profiler != Profiler::pytorch) return !has_any(line, kSectionMarks);
    const std::string lower = to_lower(line);
    const std::size_t label = lower.find(kFooterLabel);
    if (label == std::string::npos) return true;
    const std::string_view rest = trim(std::string_view(lower).substr(label + kFooterLabel.size()));
    footer_ = rest.substr(0, rest.find('s') + 1);
    return false;
  }

  PrintedTable finish() {
    PrintedTable table{.profiler = columns_.profiler, .footer = time_in(footer_)};
    for (const Row& row : rows_) {
      if (auto entry = entry_of(row)) table.entries.push_back(std::move(*entry));
    }
    return table;
  }

 private:
  // Two figures in their places tell a row, even a damaged one, from a line of a log.
  bool looks_like_row(const Row& row) const {
    const auto is_figure = [&](Columns::Index column) {
      const auto [digits, unit] = measure_of(row[column]);
      return !digits.empty() && digits.find_first_not_of("0123456789.,' +eE") == std::string_view::npos &&
             (unit.empty() || unit == "%" || nanoseconds_in(unit));
    };
    const auto figures = {columns_.share, columns_.gpu_time, columns_.calls, columns_.cpu_time};
    return std::ranges::count_if(figures, is_figure) >= 2;
  }

  std::optional<Figure> figure_of(std::string_view digits, double scale) const {
    const auto number = numbers_.parse(digits);
    if (!number || !(*number >= 0 && *number * scale <= kLargestFigure)) return std::nullopt;
    // PyTorch prints three decimals, and Nsight Systems whole nanoseconds unless it is asked for another
    // unit.
    if (digits.find_first_of("eE") != std::string_view::npos)
      return Figure{*number * scale, *number * scale * kSpreadsheetError};
    const std::size_t mark = digits.find_last_of(".,");
    const bool whole = mark == std::string_view::npos || (scale == 1 && digits.size() - mark == 4);
    return Figure{*number * scale, scale * std::pow(0.1, whole ? 0 : digits.size() - mark - 1) / 2};
  }

  std::optional<Figure> time_in(std::string_view cell) const {
    const auto [digits, unit] = measure_of(cell);
    const auto scale = nanoseconds_in(unit.empty() ? columns_.time_unit : unit);
    return scale ? figure_of(digits, *scale) : std::nullopt;
  }

  RowKind kind_of(const Row& row, std::string_view name) const {
    if (const auto cpu = time_in(row[columns_.cpu_time]); cpu && cpu->value > 0) return RowKind::cpu_operator;
    const auto begins = [&](std::string_view start) { return name.starts_with(start); };
    const bool memory =
        std::ranges::any_of(kMemoryOperations, begins) || row[columns_.category] == "MEMORY_OPER";
    return memory ? RowKind::memory_operation : RowKind::kernel;
  }

  // A number that was split at its separators has lost digits. Where it left some before the name, the
  // average may be the one that did.
  bool agrees_with_average(const Row& row, const Figure& time, double calls, std::string_view name) const {
    constexpr double kTolerance = 0.02;
    const auto average = columns_.average ? time_in(row[columns_.average]) : std::nullopt;
    const bool has_spare_figures =
        name.find_first_not_of("0123456789.,") == name.find(' ') && contains(name, " ");
    return !average || (!has_spare_figures && time.value >= average->value * calls) ||
           time.matches({average->value * calls, (average->value * kTolerance + 2 * average->error) * calls});
  }

  std::optional<Entry> entry_of(const Row& row) {
    const auto time = time_in(row[columns_.gpu_time]);
    const auto calls = figure_of(row[columns_.calls], 1);
    const std::string name = name_in(row[columns_.name]);
    if (!time) {
      tally_.reject(row, formatted("its time is {}", quoted_cell(row[columns_.gpu_time])));
    } else if (!calls || calls->value < 1 || calls->value != std::floor(calls->value)) {
      tally_.reject(row, formatted("its number of calls is {}", quoted_cell(row[columns_.calls])));
    } else if (!agrees_with_average(row, *time, calls->value, name)) {
      tally_.reject(row,
                    "its time is not its calls times its average. If its numbers hold spaces, keep the gaps "
                    "between its columns");
    } else if (name.empty()) {
      tally_.reject(row, "it has no name");
    } else {
      tally_.accept();
      const std::string_view percent = measure_of(row[columns_.share]).digits;
      return Entry{name,
                   kind_of(row, name),
                   *time,
                   figure_of(percent.substr(percent.rfind(' ') + 1), 1),
                   static_cast<std::uint64_t>(calls->value),
                   std::string(row[columns_.shapes])};
    }
    return std::nullopt;
  }

  Columns columns_;
  NumberFormat numbers_;
  RowTally& tally_;
  std::vector<Row> rows_;
  std::string footer_;
};

}  // namespace

Figure PrintedTable::time_of(RowKind kind) const {
  Figure total;
  for (const Entry& entry : entries) {
    if (entry.kind == kind) total = total + entry.time;
  }
  return total;
}

std::vector<PrintedTable> printed_tables(std::string_view text, RowTally& tally) {
  std::vector<PrintedTable> tables;
  std::optional<TableReader> reader;
  const auto close = [&] {
    if (reader) tables.push_back(reader->finish());
    reader.reset();
  };
  std::size_t number = 0;
  for (Cursor cursor(text); !cursor.at_end();) {
    const std::string_view line = cursor.take_line();
    ++number;
    if (auto columns = columns_of(line)) {
      close();
      if (columns->gpu_time) reader.emplace(std::move(*columns), tally);
    } else if (reader && !reader->take(line, number)) {
      close();
    }
  }
  close();
  return tables;
}

}  // namespace tcwatch::tables
