// Pairs the matrix work of two runs.
#pragma once

#include <string>
#include <vector>

#include "report/model/report.hpp"

namespace tcwatch::diff {

using Ops = std::vector<const Op*>;

// `problem` is by sizes. Without them, `kernels` is the same kernels launched alike, and `family` is what is
// left of one kind of work, such as attention.
enum class MatchedBy : std::uint8_t { problem, kernels, family };

// One side is empty for work that only one run did.
struct Match {
  MatchedBy by = MatchedBy::problem;
  Ops before;
  Ops after;
  std::string family;
};

inline constexpr std::string_view kUndecidedFamily = "undecided";

// Leaves out what is not the job's own matrix work.
std::vector<Match> match_operations(const Report& before, const Report& after);

// A layer's forward and backward products can be one problem, and still take different times. This gives each
// arrangement of operands that both runs used its own match, and keeps the others together.
std::vector<Match> split_by_arrangement(const Match& match);

std::uint64_t runs_of(const Ops& ops);

}  // namespace tcwatch::diff
