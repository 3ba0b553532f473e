// The header of a kernel table, and how to split the rows beneath it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/import/rows/table.hpp"

namespace tcwatch::tables {

enum class Profiler : std::uint8_t { nsys, pytorch, nvprof };

struct Columns {
  using Index = std::optional<std::size_t>;

  Profiler profiler = Profiler::nsys;
  std::vector<std::string> headings;
  char separator = ' ';          // a space for columns aligned with spaces
  std::size_t prefix_words = 0;  // what a logger put before each line
  Index name, gpu_time, share, calls, average, cpu_time, shapes, category;
  std::string_view time_unit;  // of cells that have none

  // The cells of a line, one for each heading. Fewer, or none, if the line is not a whole row.
  rows::Row row_of(std::string_view line) const;
};

// Empty unless the line is the header of PyTorch's table, or of a kernel summary of `nsys stats` or nvprof.
std::optional<Columns> columns_of(std::string_view line);

// Empty for anything but "ns", "us", "ms", "s" and their other spellings.
std::optional<double> nanoseconds_in(std::string_view unit);

}  // namespace tcwatch::tables
