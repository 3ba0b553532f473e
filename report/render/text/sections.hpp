// The parts of the text report. Each is empty if it has nothing to say.
#pragma once

#include <string>

#include "base/style.hpp"
#include "report/model/report.hpp"

namespace tcwatch::text {

struct Page {
  const Report& report;
  TextStyle style;
  bool everything;

  // Wrapped to the page. Names, paths and messages can hold anything, so all text goes through here or
  // `line`.
  std::string paragraph(std::string_view lead, std::string_view text) const;
  std::string line(std::string_view lead, std::string_view text) const;  // cut to the page
  std::string describe(const Op& op) const;
  std::string describe(CallSite site) const;
};

Ink ink_of(Verdict verdict);

std::string overview(const Page& page);
std::string findings(const Page& page);
std::string blind_spots(const Page& page);
std::string operations(const Page& page);
std::string signals(const Page& page);

}  // namespace tcwatch::text
