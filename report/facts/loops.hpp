// Small products that a process makes over and over, by the line and the two sizes that they have in common.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "report/model/run.hpp"

namespace tcwatch {

class Loops {
 public:
  struct Loop {
    bool independent = false;  // none needs another's result, as seen, or as is so of experts and optimisers
    double runs_of_step = 0;
    std::set<std::int64_t> rows;
  };

  Loops() = default;
  explicit Loops(const Run& run);

  // The loop that it may be part of, or null. A gradient belongs to its forward product's.
  const Loop* find(const Op& op) const;

 private:
  using Key = std::tuple<std::int64_t, std::int64_t, std::string_view, int, bool>;
  static Key key_of(const Op& op, std::int64_t outputs, std::int64_t inputs);

  std::map<Key, Loop> by_sizes_;
};

bool in_experts(const Op& op);

}  // namespace tcwatch
