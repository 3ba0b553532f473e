// What the text and the Markdown both say, in plain text.
#pragma once

#include <string>
#include <vector>

#include "base/style.hpp"
#include "report/diff/comparison.hpp"

namespace tcwatch::diff {

struct Entry {
  std::string title;  // empty in a section that is one table
  std::vector<Difference> differences;
};

struct Section {
  std::string title;
  Ink ink;
  std::vector<Entry> entries;
  std::size_t left_out = 0;
};

// Those that have entries.
std::vector<Section> outline(const Comparison& comparison);

}  // namespace tcwatch::diff
