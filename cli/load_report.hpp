// From a command's INPUT arguments to the report about them.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "report/model/report.hpp"

namespace tcwatch::cli {

// The command's own options, followed by those that say how inputs are read: --gpu, --region and others.
std::vector<Option> with_input_options(std::vector<Option> options);

// An option's choices, from a table whose rows have a name.
std::vector<std::string_view> names_of(const auto& table) {
  std::vector<std::string_view> names;
  names.reserve(table.size());
  for (const auto& row : table) names.push_back(row.name);
  return names;
}

// A baseline that has no regions serves whole under --region. A `single_run` is a subject that never adds up
// the runs of a folder's subfolders, all of which a check must see.
enum class Role { subject, single_run, baseline };

// Throws Error, also if the command's --output names one of the files read.
Report load_report(const std::vector<std::string>& paths, const Arguments& arguments,
                   Role role = Role::subject);

// A command ends soon after it is done with a report, and freeing a large one takes a tenth of its time.
inline const Report& never_freed(Report report) {
  return *new Report(std::move(report));
}

}  // namespace tcwatch::cli
