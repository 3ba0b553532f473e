// The settings of a policy, as both the configuration file and the flags give them. Each function throws an
// Error that says what is wrong; the caller adds where.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "report/gate/policy.hpp"

namespace tcwatch::gate {

struct BudgetSetting {
  std::string_view key;  // under [budget]
  std::string_view flag;
  std::string_view help;
  std::optional<double> Policy::* share;
  double most_percent = 100;
};

inline constexpr std::array<BudgetSetting, 6> kBudgetSettings{{
    {"missed_percent", "--max-missed", "Share of matrix work that may miss Tensor Cores",
     &Policy::max_missed},
    {"degraded_percent", "--max-degraded", "Share of matrix work that may take a slow Tensor Core route",
     &Policy::max_degraded},
    {"unknown_percent", "--max-unknown", "Share of matrix work that may stay undecided (default 25)",
     &Policy::max_unknown},
    {"lost_percent", "--max-lost", "Share of kernel records that may be lost (default 5)", &Policy::max_lost},
    {"growth_percent", "--max-growth",
     "Share of matrix work by which a finding may outgrow the baseline (default 2)", &Policy::max_growth},
    {"slowdown_percent", "--max-slowdown",
     "How much longer the baseline's problems may be predicted to take (default 10)", &Policy::max_slowdown,
     1e6},
}};

inline constexpr std::array<std::string_view, 6> kSuppressionKeys{"cause", "finding", "call_site",
                                                                  "layer", "shape",   "reason"};

// "5" or "5%", as the fraction 0.05.
double parse_percentage(std::string_view text, const BudgetSetting& setting);

// Throws unless `name` is one of `names`. `what` is "key" or "cause".
void require_known(std::string_view what, std::string_view name, std::span<const std::string_view> names);

// `key` is one of kSuppressionKeys, or "shape.FIELD".
void set_field(Suppression& suppression, std::string_view key, std::string_view value);
void require_whole(const Suppression& suppression);

// "cause=tf32_off,shape.m=768,reason=any text": the reason comes last and takes the rest.
Suppression parse_suppression(std::string_view text);

}  // namespace tcwatch::gate
