#include "report/model/report.hpp"

#include <algorithm>
#include <numeric>

namespace tcwatch {

Warning::Effect Warning::effect() const {
  if (code == "internal_error" || code == "unreadable_input" || code == "unreadable_capture")
    return Effect::work_lost;
  const bool unseen = code == "incomplete" || code == "stepped_aside" || code == "cupti_error";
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

bool Report::predicted() const {
  const auto has = [this](SourceKind kind) {
    return std::ranges::find(sources, kind, &Source::kind) != sources.end();
  };
  return has(SourceKind::dry_run) && !has(SourceKind::live) && !has(SourceKind::kineto) &&
         !has(SourceKind::nsys) && !has(SourceKind::kernel_table) && !has(SourceKind::ncu);
}

}  // namespace tcwatch
