// A fleet in each format. The text goes out in pieces, since it grows with the runs.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/style.hpp"
#include "report/fleet/fleet.hpp"

namespace tcwatch::fleet {

struct Output {
  std::function<void(std::string_view)> write;
  TextStyle style;
  bool everything = false;  // in text, and not only the top of each list
  std::string path;         // that links are relative to. Empty for standard output
};

void write_text(const Fleet& fleet, const Output& out);
void write_json(const Fleet& fleet, const Output& out);
void write_jsonl(const Fleet& fleet, const Output& out);
void write_html(const Fleet& fleet, const Output& out);
void write_prometheus(const Fleet& fleet, const Output& out);

}  // namespace tcwatch::fleet
