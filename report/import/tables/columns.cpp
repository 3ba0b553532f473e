#include "report/import/tables/columns.hpp"

#include <algorithm>
#include <span>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/import/rows/cells.hpp"

namespace tcwatch::tables {
namespace {

using rows::Row;
using Words = std::span<const std::string_view>;

constexpr std::size_t kLongestHeader = 4096;

// Pasting can turn the gaps between columns into single spaces, so headings are known by their words. Each
// stands before the shorter ones that it begins with.
constexpr std::string_view kLongHeadings[] = {
    "self cpu total %", "self cpu total",  "self cpu %",    "self cpu mem", "self cpu",      "cpu total %",
    "cpu total",        "cpu time avg",    "cpu mem",       "self cuda %",  "self cuda mem", "self cuda",
    "cuda total %",     "cuda total",      "cuda time avg", "cuda mem",     "# of calls",    "node id",
    "input shapes",     "number of calls", "overload name", "total time",   "kernel name",
};

struct TimeUnit {
  std::string_view name;
  double nanoseconds;
};

constexpr TimeUnit kTimeUnits[] = {{"ns", 1},        {"nsec", 1},      {"us", 1e3}, {"usec", 1e3},
                                   {"\u00b5s", 1e3}, {"\u03bcs", 1e3}, {"ms", 1e6}, {"msec", 1e6},
                                   {"s", 1e9},       {"sec", 1e9}};

std::vector<std::string_view> words_in(std::string_view line) {
  std::vector<std::string_view> words;
  for (line = trim(line); !line.empty(); line = trim(line.substr(words.back().size())))
    words.push_back(line.substr(0, line.find_first_of(" \t")));
  return words;
}

std::string_view text_of(Words words) {
  return words.empty() ? std::string_view() : std::string_view(words.front().begin(), words.back().end());
}

bool is_value(std::string_view word) {
  return !word.empty() && word[0] >= '0' && word[0] <= '9';
}

bool is_percentage(std::string_view word) {
  return word == "NaN" || (is_value(word) && word.ends_with('%'));
}

// As in "5.00 KB" and "1.2 ms".
bool is_unit(std::string_view word) {
  const std::string lower = to_lower(word);
  return nanoseconds_in(word) || lower == "%" || lower == "b" || lower == "kb" || lower == "mb" ||
         lower == "gb";
}

std::vector<std::string> aligned_headings(Words words) {
  std::vector<std::string> headings;
  while (!words.empty()) {
    std::size_t count = 1;
    for (const std::string_view heading : kLongHeadings) {
      const auto parts = split(heading, ' ');
      if (parts.size() > words.size() || !std::ranges::equal(parts, words.first(parts.size()))) continue;
      count = parts.size();
      break;
    }
    if (count < words.size() && words[count].starts_with('(')) ++count;  // its unit
    headings.push_back(rows::heading_of(text_of(words.first(count))));
    words = words.subspan(count);
  }
  return headings;
}

// How many words the value of a column takes, of those that are left.
std::size_t words_of_value(std::string_view heading, Words words) {
  if (heading == "input shapes") {
    std::ptrdiff_t depth = 0;
    const auto closes = [&](std::string_view word) {
      return (depth += std::ranges::count(word, '[') - std::ranges::count(word, ']')) <= 0;
    };
    return std::min<std::size_t>(words.size(), std::ranges::find_if(words, closes) - words.begin() + 1);
  }
  if (heading == "gridxyz" || heading == "blockxyz") return std::min<std::size_t>(words.size(), 3);
  return words.size() > 1 && is_unit(words[1]) ? 2 : 1;
}

// Some locales put a space between thousands, which is narrower than any gap between columns.
std::size_t words_of_number(Words words) {
  const auto is_group = [](std::string_view word) {
    return is_value(word) && word.substr(0, word.find_first_of(".,")).size() == 3;
  };
  std::size_t count = 1;
  while (count < words.size() && is_value(words[0]) && words[count - 1].size() <= 3 &&
         is_group(words[count]) && words[count - 1].end() + 1 == words[count].begin()) {
    ++count;
  }
  return count;
}

// Names hold spaces. PyTorch's comes first, and ends before a percentage; Nsight Systems' comes last.
Row aligned_row(const Columns& columns, std::string_view line) {
  const auto all = words_in(line);
  Words words = Words(all).subspan(std::min(columns.prefix_words, all.size()));
  const bool keeps_gaps = contains(text_of(words), "  ");
  Row row;
  for (const std::string& heading : columns.headings) {
    if (words.empty()) break;
    std::size_t count = heading == "overload name" ? 0 : words_of_value(heading, words);
    if (row.cells.size() == columns.name) {
      count = columns.profiler == Profiler::pytorch
                  ? std::ranges::find_if(words, is_percentage) - words.begin()
                  : words.size();
    } else if (heading == "type") {
      count = std::ranges::find_if(words, is_value) - words.begin();
    } else if (keeps_gaps && count == 1) {
      count = words_of_number(words);
    }
    row.cells.push_back(rows::plain_spaces(text_of(words.first(count))));
    words = words.subspan(count);
  }
  return row;
}

// Finds the columns among the headings. False if they are not those of a kernel table.
bool locate(Columns& columns) {
  const rows::Table table{.headings = columns.headings, .body = rows::Cursor({})};
  columns.name = table.column("name|kernel name");
  if (table.column("self cpu %|self cpu total %")) {
    columns.profiler = Profiler::pytorch;
    columns.gpu_time = table.column("self cuda");
    columns.share = table.column("self cuda %");
    columns.calls = table.column("# of calls|number of calls");
    columns.cpu_time = table.column("cpu total");
    columns.shapes = table.column("input shapes");
    return columns.name && columns.cpu_time;
  }
  columns.average = table.column("avg|average");
  if (table.column("type") && table.column("time(%)")) {
    columns.profiler = Profiler::nvprof;
    columns.category = table.column("type");
    columns.share = table.column("time(%)");
    columns.gpu_time = table.column("time");
    columns.calls = table.column("calls");
    columns.time_unit = "ns";
    return columns.name && columns.calls && columns.gpu_time && columns.separator == ' ';
  }
  // The sections on API calls, ranges and copies have other columns. MPI's differs only by its `source`.
  columns.category = table.column("category");
  if (columns.category) columns.name = table.column("operation");
  columns.calls = table.column("instances");
  columns.share = table.column("time (%)|time(%)|time");
  columns.gpu_time = table.column("total time");
  columns.time_unit = "ns";
  for (const TimeUnit& unit : kTimeUnits) {
    if (const auto index = table.column(formatted("total time ({0})|time ({0})", unit.name))) {
      columns.gpu_time = index;
      columns.time_unit = unit.name;
      if (!columns.average) columns.average = table.column(formatted("avg ({0})|average ({0})", unit.name));
    }
  }
  return columns.name && columns.calls && columns.gpu_time && !table.column("source");
}

std::optional<Columns> delimited_columns(std::string_view line, char separator) {
  Columns columns{.separator = separator};
  for (const std::string& cell : rows::row_of(line, separator).cells) {
    const std::string& heading = columns.headings.emplace_back(rows::heading_of(cell));
    if (heading.ends_with(" time (%)")) columns.headings.back() = "time (%)";  // after a logger's prefix
  }
  return locate(columns) ? std::optional(columns) : std::nullopt;
}

std::optional<Columns> aligned_columns(std::string_view line) {
  const auto words = words_in(line);
  for (std::size_t first = 0; first + 1 < words.size(); ++first) {
    const std::string pair = rows::heading_of(text_of(Words(words).subspan(first, 2)));
    constexpr std::string_view kOpenings[] = {"name self", "name overload", "time (%)",
                                              "time(%) ",  "time total",    "type time(%)"};
    if (std::ranges::none_of(kOpenings, [&](auto opening) { return pair.starts_with(opening); })) continue;
    Columns columns{.headings = aligned_headings(Words(words).subspan(first)), .prefix_words = first};
    return locate(columns) ? std::optional(columns) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

Row Columns::row_of(std::string_view line) const {
  return separator == ' ' ? aligned_row(*this, line) : rows::row_of(line, separator);
}

std::optional<Columns> columns_of(std::string_view line) {
  if (line.size() > kLongestHeader) return std::nullopt;
  const std::string lower = to_lower(line);
  if (!contains(lower, "instances") && !contains(lower, "self") && !contains(lower, "time(%)"))
    return std::nullopt;
  for (const char separator : {',', ';', '\t', '|'}) {
    if (auto columns = delimited_columns(lower, separator)) return columns;
  }
  return aligned_columns(lower);
}

std::optional<double> nanoseconds_in(std::string_view unit) {
  const auto* found = std::ranges::find(kTimeUnits, unit, &TimeUnit::name);
  return found == std::end(kTimeUnits) ? std::nullopt : std::optional(found->nanoseconds);
}

}  // namespace tcwatch::tables
