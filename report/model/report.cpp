#include "report/model/report.hpp"
#include "base/format.hpp"
#include "report/model/describe.hpp"

#include <algorithm>
#include <numeric>

namespace tcwatch {

Warning::Effect Warning::effect() const {
  if (code == "internal_error" || code == "unreadable_input" || code == "unreadable_capture")
    return Effect::work_lost;
  const bool unseen = code == "incomplete" || code == "stepped_aside" || code == "cupti_error" ||
                      code == "refused" || code == "made_up_shape";
  return unseen ? Effect::work_unseen : Effect::none;
}

Warning::Effect Run::worst_warning() const {
  return warnings.empty() ? Warning::Effect::none : std::ranges::max(warnings, {}, &Warning::effect).effect();
}

bool Run::sampled() const {
  return std::ranges::count(sources, std::optional(Trace::sampled), &Source::trace) > 0;
}

bool Run::misses_work() const {
  return !std::ranges::all_of(sources, &Source::complete) || worst_warning() != Warning::Effect::none;
}

std::string Run::why_cut_short() const {
  if (std::ranges::count(warnings, "refused", &Warning::code) > 0)
    return "The dry run had to refuse some of the job's calls";
  for (const Source& source : sources) {
    if (source.exit && source.exit->failed()) {
      return formatted(
          "The job did not finish ({} {}{})", describe(source), describe(*source.exit),
          source.kind == SourceKind::dry_run ? ", perhaps on values that the dry run made up" : "");
    }
    if (source.state == State::killed)
      return formatted("The job did not finish ({} was killed)", describe(source));
  }
  if (std::ranges::count(warnings, "made_up_shape", &Warning::code) > 0)
    return "Values that the dry run made up steered the job";
  const auto is_cut = [](const Source& source) {
    return !source.complete && source.dropped_records == 0 &&
           source.state.value_or(State::ended) == State::ended;
  };
  if (std::ranges::count(warnings, "names_truncated", &Warning::code) > 0)
    return "The kernels' names are cut short";
  return std::ranges::any_of(sources, is_cut) || lost_work() ? "The recording is incomplete" : "";
}

double Report::per_step(double ns) const {
  return summary.step && ledger.launches > 0
             ? ns * summary.step->launches / static_cast<double>(ledger.launches)
             : ns;
}

bool Report::predicted() const {
  const auto has = [this](SourceKind kind) {
    return std::ranges::find(sources, kind, &Source::kind) != sources.end();
  };
  return has(SourceKind::dry_run) && !has(SourceKind::live) && !has(SourceKind::kineto) &&
         !has(SourceKind::nsys) && !has(SourceKind::kernel_table) && !has(SourceKind::ncu);
}

}  // namespace tcwatch
