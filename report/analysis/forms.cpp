#include "report/analysis/forms.hpp"

#include <algorithm>

#include "report/causes/rule.hpp"

namespace tcwatch {
namespace {

constexpr double kLeastWin = 1.25;

bool is_excuse_by_size(Cause cause) {
  return rule_of(cause).kind == CauseKind::excuse && rule_of(cause).depends_on_form();
}

// By the time model, and by the clock where there is one. A rule that applies without sizes has its own bar.
bool other_form_wins(const Rule& rule, const Facts& f) {
  if (!f.op.flops_per_call()) return rule.kind == CauseKind::wasteful_form;
  const auto before = route_of(f);
  const auto after = before ? rule.fixed(*before, f, {}) : std::nullopt;
  const auto new_time = after ? time_of(*after, f.hardware) : std::nullopt;
  const auto old_time = before ? time_of(*before, f.hardware) : std::nullopt;
  if (!new_time || !old_time) return false;
  const auto measured = f.op.time_per_run_ns();
  if (measured && *measured + before->other_ns < kLeastWin * new_time->typical) return false;
  return (measured && after->as_predicted) || old_time->typical >= kLeastWin * new_time->typical;
}

}  // namespace

void try_other_forms(const Facts& f, Judgement& judgement) {
  const auto rules_out_a_change = [](Cause cause) {
    return rule_of(cause).is_form() ||
           (rule_of(cause).kind == CauseKind::excuse && !is_excuse_by_size(cause));
  };
  if (!f.op.is_matrix_work() || f.op.pooled || judgement.verdict == Verdict::unknown ||
      std::ranges::any_of(judgement.causes, rules_out_a_change))
    return;
  const bool was_excused = std::ranges::any_of(
      kEnumValues<Cause>, [&](Cause cause) { return is_excuse_by_size(cause) && rule_of(cause).applies(f); });
  for (const Cause cause : kEnumValues<Cause>) {
    const Rule& rule = rule_of(cause);
    const bool is_untried =
        rule.kind == CauseKind::wasteful_form || (rule.kind == CauseKind::slow_form && was_excused);
    if (!is_untried || !rule.applies(f)) continue;
    const Judgement before = judgement;
    if (rule.is_only_advice(f)) {
      judgement.causes.push_back(cause);
    } else {
      judgement.verdict = f.op.on_tensor_cores() ? Verdict::degraded : Verdict::missed;
      std::erase_if(judgement.causes, is_excuse_by_size);
      judgement.causes.insert(std::ranges::upper_bound(judgement.causes, cause), cause);
    }
    if (other_form_wins(rule, f)) return;
    judgement = before;
  }
}

}  // namespace tcwatch
