#include "report/diff/match.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/sort.hpp"
#include "report/diff/problem.hpp"
#include "report/names/kernel_name.hpp"

namespace tcwatch::diff {
namespace {

using Side = Ops Match::*;
using ByProblem = std::map<Problem, Match>;
using ByName = std::map<std::string, Match>;

bool one_sided(const Match& match) {
  return match.before.empty() != match.after.empty();
}

double surplus(const Match& match) {
  return static_cast<double>(runs_of(match.before)) - static_cast<double>(runs_of(match.after));
}

void move_into(Match& target, Match& source) {
  for (const Side side : {&Match::before, &Match::after}) {
    (target.*side).insert((target.*side).end(), (source.*side).begin(), (source.*side).end());
    (source.*side).clear();
  }
}

// Matches a problem that lost calls with a padded form of it that gained calls, preferably just as many.
Match* padded_partner(const Problem& problem, const Match& match, ByProblem& problems) {
  const double lost = surplus(match);
  if (lost == 0) return nullptr;
  Match* best = nullptr;
  for (const Problem& form : padded_forms(problem)) {
    const auto found = problems.find(form);
    if (found == problems.end()) continue;
    Match& other = found->second;
    if (surplus(other) == -lost) return &other;
    const bool fits = one_sided(match) && surplus(other) * lost < 0;
    if (fits && (best == nullptr || (one_sided(other) && !one_sided(*best)))) best = &other;
  }
  return best;
}

bool launched_alike(const Match& match) {
  if (match.before.size() != 1 || match.after.size() != 1 || surplus(match) != 0) return false;
  const auto& others = match.after.front()->kernels;
  return std::ranges::all_of(match.before.front()->kernels, [&](const Kernel& kernel) {
    const auto other = std::ranges::find(others, kernel.name, &Kernel::name);
    if (other == others.end() || other->launches != kernel.launches) return false;
    return !kernel.launch || !other->launch || kernel.launch->grid == other->launch->grid;
  });
}

std::string family_of(const Op& op) {
  if (op.kind != OpKind::kernel) return std::string(name_of(op.kind));
  const KernelWork work = op.kernels.empty() ? KernelWork::unknown : op.kernels.front().parsed.work;
  if (work == KernelWork::gemv) return "gemm";
  if (work == KernelWork::depthwise) return "conv";
  if (work != KernelWork::unknown) return std::string(name_of(work));
  return std::string(op.verdict() == Verdict::unknown ? kUndecidedFamily : "other matrix");
}

// Moves what has no counterpart in the other run from `unsized` into one match for each family.
ByName pool_by_family(ByName& unsized) {
  ByName families;
  for (auto& [id, match] : unsized) {
    match.by = MatchedBy::kernels;
    if (launched_alike(match)) continue;
    const std::string family = family_of(*(match.before.empty() ? match.after : match.before).front());
    move_into(families.try_emplace(family, Match{.by = MatchedBy::family, .family = family}).first->second,
              match);
  }
  return families;
}

// A library call may have taken over from a lone kernel, as cuDNN's attention does from flash attention.
void pool_replacements(ByProblem& problems, ByName& families) {
  for (auto& [family, pool] : families) {
    if (!one_sided(pool)) continue;
    const Side lacking = pool.before.empty() ? &Match::before : &Match::after;
    for (auto& [problem, match] : problems) {
      if (name_of(problem.kind) == family && one_sided(match) && !(match.*lacking).empty())
        move_into(pool, match);
    }
  }
}

}  // namespace

std::uint64_t runs_of(const Ops& ops) {
  std::uint64_t total = 0;
  for (const Op* op : ops) total += op->runs();
  return total;
}

std::vector<Match> split_by_arrangement(const Match& match) {
  if (match.by != MatchedBy::problem || std::max(match.before.size(), match.after.size()) == 1)
    return {match};
  std::map<std::tuple<bool, Transpose, Transpose>, Match> arrangements;
  for (const Side side : {&Match::before, &Match::after}) {
    for (const Op* op : match.*side) {
      const auto* gemm = std::get_if<GemmShape>(&op->shape);
      if (gemm == nullptr) return {match};
      (arrangements[{gemm->m < gemm->n, gemm->trans_a, gemm->trans_b}].*side).push_back(op);
    }
  }
  std::vector<Match> parts;
  Match rest;
  for (auto& [arrangement, part] : arrangements) {
    if (one_sided(part)) {
      move_into(rest, part);
    } else {
      parts.push_back(std::move(part));
    }
  }
  if (rest.before.empty() && rest.after.empty()) return parts;
  // Calls that moved to an operand layout that was already in use are not new work.
  if (one_sided(rest) && surplus(match) == 0) return {match};
  parts.push_back(std::move(rest));
  return parts;
}

std::vector<Match> match_operations(const Report& before, const Report& after) {
  ByProblem problems;
  ByName unsized;
  for (const auto& [report, side] : {std::pair(&before, &Match::before), std::pair(&after, &Match::after)}) {
    for (const Op& op : report->ops) {
      if (!op.is_matrix_work()) continue;
      const auto problem = problem_of(op);
      ((problem ? problems[*problem] : unsized[op.id]).*side).push_back(&op);
    }
  }
  for (auto& [problem, match] : problems) {
    if (Match* partner = padded_partner(problem, match, problems)) move_into(*partner, match);
  }
  ByName families = pool_by_family(unsized);
  pool_replacements(problems, families);

  std::vector<Match> matches;
  const auto keep = [&](auto& table) {
    for (auto& [key, match] : table) {
      if (!match.before.empty() || !match.after.empty()) matches.push_back(std::move(match));
    }
  };
  keep(problems);
  keep(unsized);
  keep(families);
  // In the reports' own order, which is also that of their memory.
  sort_by_key(matches, [&](const Match& match) {
    return match.before.empty() ? std::pair(1, match.after.front() - after.ops.data())
                                : std::pair(0, match.before.front() - before.ops.data());
  });
  return matches;
}

}  // namespace tcwatch::diff
