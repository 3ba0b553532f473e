// The kernel tables in a text, with their figures as printed.
#pragma once

#include "report/import/tables/columns.hpp"

namespace tcwatch::tables {

// A rounded figure. `error` is half of its last digit.
struct Figure {
  double value = 0;
  double error = 0;

  Figure operator+(const Figure& other) const { return {value + other.value, error + other.error}; }
  bool exceeds(const Figure& other) const { return value - other.value > error + other.error; }
  bool matches(const Figure& other) const { return !exceeds(other) && !other.exceeds(*this); }
};

enum class RowKind : std::uint8_t { kernel, memory_operation, cpu_operator, annotation };

struct Entry {
  std::string name;  // ends in "..." if it was truncated
  RowKind kind = RowKind::kernel;
  Figure time;  // on the GPU, in nanoseconds
  std::optional<Figure> percent;
  std::uint64_t calls = 0;
  std::string shapes;
};

struct PrintedTable {
  Profiler profiler = Profiler::nsys;
  std::vector<Entry> entries;
  std::optional<Figure> footer;  // PyTorch's "Self CUDA time total"

  Figure time_of(RowKind kind) const;
};

// Rows that cannot be read go to the tally. Lines that are no rows, such as a log's, are passed over.
std::vector<PrintedTable> printed_tables(std::string_view text, rows::RowTally& tally);

}  // namespace tcwatch::tables
