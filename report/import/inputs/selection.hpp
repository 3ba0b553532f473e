// Which of the files that were read count, so that no work is counted twice or added to another run's.
#pragma once

#include <string>
#include <vector>

#include "report/import/inputs/formats.hpp"
#include "report/import/inputs/listing.hpp"

namespace tcwatch {

struct LoadedFile {
  ListedFile file;
  Content content;
};

// Drops each report that repeats a recording, or a wider report, among `files`.
void drop_derived_reports(std::vector<LoadedFile>& files, std::vector<Warning>& warnings);

// Drops each kernel table that lies in a folder of fuller recordings, from which it was likely printed.
void drop_derived_tables(std::vector<LoadedFile>& files, std::vector<Warning>& warnings);

// Keeps the runs that the options ask for, and whatever belongs to no run.
void select_run(std::vector<LoadedFile>& files, const std::vector<std::string>& paths,
                const InputOptions& options, std::vector<Warning>& warnings);

}  // namespace tcwatch
