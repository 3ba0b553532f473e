#include "report/import/capture/trials.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/format.hpp"
#include "report/model/identity.hpp"

namespace tcwatch {
namespace {

constexpr std::uint64_t kMostTrialCalls = 5;

void mark_losers(const std::vector<Op*>& rivals) {
  std::set<std::string_view> algorithms;
  std::uint64_t most_calls = 0;
  for (const Op* op : rivals) {
    algorithms.insert(op->algorithm);
    most_calls = std::max(most_calls, op->calls);
  }
  if (algorithms.size() < 2) return;
  for (Op* op : rivals) op->trial |= op->calls < most_calls && op->calls <= kMostTrialCalls;
}

}  // namespace

void mark_autotuning_trials(std::vector<Op>& ops) {
  std::map<std::string, std::vector<Op*>> by_problem;
  for (Op& op : ops) {
    if (op.is_cudnn() && !op.algorithm.empty() && op.calls > 0) {
      by_problem[formatted("{} {}", op.device, identity_of(op))].push_back(&op);
    }
  }
  for (const auto& [problem, rivals] : by_problem) mark_losers(rivals);
}

}  // namespace tcwatch
