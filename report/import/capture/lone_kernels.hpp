// What a capture says about the kernels that ran outside any call: their operators, and which were start-up.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "capture/reader.hpp"
#include "report/model/run.hpp"

namespace tcwatch {

class LoneKernels {
 public:
  using Id = capture::Id;

  // Every record comes through here first.
  void note(const capture::Record& record);

  bool is_operator(Id id) const { return operators_.contains(id); }
  // It ran before the first matrix call and never again, and is of a kind that sets a job up.
  bool is_start_up(Id id, const capture::LaunchesRecord& record, std::string_view name) const;
  // Its operator may hide a product, so its launches are not joined to the kernel's others.
  bool stands_apart(Id owner, const std::function<std::string(Id)>& text) const;
  void count(Id id, Id owner, std::size_t op, std::uint64_t launches);
  void configure(Id id, const LaunchConfig& config);

  // Adds the traffic and the steps. `text` is empty for a text that is missing.
  void finish(Run& run, const std::function<std::string(Id)>& text) const;

 private:
  struct Counted {
    Id owner;
    std::size_t op;
    std::uint64_t launches;
    std::optional<LaunchConfig> config;
  };

  std::map<Id, capture::OperatorRecord> operators_;
  std::map<Id, Counted> counted_;
  Id start_ = 0;
  capture::StepsRecord steps_{};
  std::set<std::pair<Id, Id>> later_;  // the owners and names of kernels that ran after the start
};

}  // namespace tcwatch
