// What an operation computes, apart from how: no type, mode, layout, kernel or entry point.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "report/model/op.hpp"

namespace tcwatch::diff {

struct Problem {
  OpKind kind{};
  std::array<std::int64_t, 3> paddable{};  // the sizes that people pad for alignment
  std::vector<std::int64_t> fixed;
  auto operator<=>(const Problem&) const = default;
};

// Empty where the sizes were not recorded.
std::optional<Problem> problem_of(const Op& op);

// The problems that padding could turn this one into, the least padded first.
std::vector<Problem> padded_forms(const Problem& problem);

}  // namespace tcwatch::diff
