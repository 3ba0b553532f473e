#pragma once

#include <set>
#include <string>
#include <vector>

#include "report/model/run.hpp"

namespace tcwatch::cli {

// The captures and NVML samples that one run leaves in a folder, which may also hold those of other runs.
class Captures {
 public:
  Captures(std::string folder, std::string run_id, SourceKind kind);

  // They may still be growing. One that cannot be read gives an incomplete run with a warning.
  std::vector<Run> read();

  // Marks the files that are in the folder now as another run's, so that they are never opened.
  void skip_existing();
  void skip(const std::string& path) { foreign_.insert(path); }
  const std::set<std::string>& skipped() const { return foreign_; }

 private:
  std::vector<std::string> paths() const;

  std::string folder_;
  std::string run_id_;
  SourceKind kind_;
  std::set<std::string> foreign_;
};

}  // namespace tcwatch::cli
