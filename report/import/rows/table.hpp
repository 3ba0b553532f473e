// Delimited text as tools write it and as spreadsheets save it again.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/model/run.hpp"

namespace tcwatch::rows {

inline constexpr std::string_view kSeparators = ",;\t";

// Cells are trimmed and unquoted, and empty ones at the end are dropped.
struct Row {
  std::size_t line = 0;
  std::vector<std::string> cells;
  bool unterminated = false;  // the text ends in it, with no line break

  // Empty for a column that the table or this row lacks.
  std::string_view operator[](std::optional<std::size_t> column) const {
    return column && *column < cells.size() ? cells[*column] : std::string_view();
  }
};

// A position in a text. Copy it to read the same rows again.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  bool at_end() const { return rest_.empty(); }
  std::string_view take_line();
  // Passes over empty rows. False at the end.
  bool take_row(char separator, Row& row);
  // Whether the last row ended inside a quoted cell. The row then lacks that cell.
  bool cut_short() const { return cut_short_; }

 private:
  void take_cell(char separator, std::string& cell);
  bool take_quoted(std::string& cell);

  std::string_view rest_;
  std::size_t line_ = 1;
  bool cut_short_ = false;
};

Row row_of(std::string_view line, char separator);

// In lower case, with single spaces: the form in which headings are compared.
std::string heading_of(std::string_view cell);

struct Table {
  std::string path;
  std::vector<std::string> headings;
  char separator = ',';
  Cursor body;             // from the header on, or from the top where the columns were given
  std::string_view whole;  // with what the tool and the program printed around the table

  // The first with any of the headings, which are separated by `|`.
  std::optional<std::size_t> column(std::string_view alternatives) const;
};

// Throws Error where a header that repeats names other columns, as when two logs were joined.
void require_same_header(const Table& table, const std::vector<std::string>& headings, const Row& row);

// Rows that cannot be read are left out with a warning, unless they are so many that the file is
// misunderstood.
class RowTally {
 public:
  void accept() { ++accepted_; }
  void reject(const Row& row, std::string_view reason);
  // Throws Error, or adds the warning. A text that ends inside a rejected row is incomplete.
  void settle(Run& run) const;

 private:
  std::size_t accepted_ = 0;
  std::size_t rejected_ = 0;
  std::string first_;
  bool ends_mid_row_ = false;
};

// With one source and nothing else.
Run run_of(SourceKind kind, const std::string& path);

}  // namespace tcwatch::rows
