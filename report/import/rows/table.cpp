#include "report/import/rows/table.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/import/rows/cells.hpp"

namespace tcwatch::rows {
namespace {

constexpr std::size_t kRejectionsAlwaysAllowed = 3;
constexpr std::size_t kAcceptedForEachRejection = 4;

}  // namespace

std::string_view Cursor::take_line() {
  const std::string_view line(rest_.begin(),
                              std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; }));
  rest_.remove_prefix(line.size());
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
  ++line_;
  return line;
}

// A quote that its line does not close is taken as cut short, so that it cannot swallow the rows below.
bool Cursor::take_quoted(std::string& cell) {
  for (std::size_t at = 1; at < rest_.size() && rest_[at] != '\n' && rest_[at] != '\r'; ++at) {
    if (rest_.substr(at).starts_with("\"\"")) {
      ++at;
    } else if (rest_[at] == '"') {
      rest_.remove_prefix(at + 1);
      return true;
    }
    cell += rest_[at];
  }
  rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_of("\r\n")));
  return false;
}

void Cursor::take_cell(char separator, std::string& cell) {
  rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(' ')));
  if (rest_.starts_with('"') && !take_quoted(cell)) {
    cut_short_ = true;
    cell.clear();
  }
  const auto* end =
      std::ranges::find_if(rest_, [&](char c) { return c == separator || c == '\n' || c == '\r'; });
  cell.append(rest_.begin(), end);
  rest_ = {end, rest_.end()};
  cell = plain_spaces(cell);
}

bool Cursor::take_row(char separator, Row& row) {
  row.cells.clear();
  while (row.cells.empty() && !at_end()) {
    row.line = line_;
    cut_short_ = false;
    take_cell(separator, row.cells.emplace_back());
    while (rest_.starts_with(separator)) {
      rest_.remove_prefix(1);
      take_cell(separator, row.cells.emplace_back());
    }
    row.unterminated = at_end();
    take_line();
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  }
  return !row.cells.empty();
}

Row row_of(std::string_view line, char separator) {
  Row row;
  Cursor(line).take_row(separator, row);
  return row;
}

std::string heading_of(std::string_view cell) {
  std::string heading = to_lower(cell);
  const auto end =
      std::unique(heading.begin(), heading.end(), [](char a, char b) { return a == ' ' && b == ' '; });
  heading.erase(end, heading.end());
  return heading;
}

std::optional<std::size_t> Table::column(std::string_view alternatives) const {
  for (const std::string_view heading : split(alternatives, '|')) {
    const auto found = std::ranges::find(headings, heading);
    if (found != headings.end()) return found - headings.begin();
  }
  return std::nullopt;
}

void require_same_header(const Table& table, const std::vector<std::string>& headings, const Row& row) {
  if (headings == table.headings) return;
  throw Error("{}, line {}: the columns change here. Save each part as a file of its own", table.path,
              row.line);
}

void RowTally::reject(const Row& row, std::string_view reason) {
  ends_mid_row_ |= row.unterminated;
  if (rejected_++ == 0) first_ = formatted("line {}: {}", row.line, reason);
}

void RowTally::settle(Run& run) const {
  const std::string& path = run.sources.front().path;
  if (accepted_ + rejected_ == 0) throw Error("{} has a header, and no rows of values", path);
  if (accepted_ == 0 ||
      rejected_ > std::max(kRejectionsAlwaysAllowed, accepted_ / kAcceptedForEachRejection)) {
    throw Error("{}, {} ({} of {} cannot be read)", path, first_, rejected_,
                counted(accepted_ + rejected_, "row"));
  }
  if (rejected_ == 0) return;
  if (ends_mid_row_) run.sources.front().complete = false;
  run.warnings.push_back(
      {"unreadable_rows", formatted("Left out {} of {}, from {}.", counted(rejected_, "row"), path, first_)});
}

Run run_of(SourceKind kind, const std::string& path) {
  return {.sources = {{.kind = kind, .path = path}}};
}

}  // namespace tcwatch::rows
