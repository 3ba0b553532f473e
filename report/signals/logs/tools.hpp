// What each tool's format needs, to be found in a file and read.
#pragma once

#include "report/import/rows/table.hpp"

namespace tcwatch::counters {

using namespace rows;

struct Tool {
  std::string_view name;
  // The headings, if the row is this tool's header.
  std::optional<std::vector<std::string>> (*header)(const Row&);
  bool (*is_data)(const Row&);  // whether a row is clearly this tool's, even without a header
  std::string (*example_columns)(const Row&);
  Run (*read)(const Table&);
};

extern const Tool kDcgm;
extern const Tool kNvidiaSmi;
extern const Tool kNsightCompute;

}  // namespace tcwatch::counters
