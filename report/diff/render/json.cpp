#include "report/render/markup/json.hpp"
#include "report/diff/render/formats.hpp"

namespace tcwatch::diff {
namespace {

constexpr int kDiffSchemaVersion = 1;

Json each(const auto& items, auto convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Json difference_json(const Difference& difference) {
  return {{"name", difference.name}, {"before", difference.before}, {"after", difference.after}};
}

Json finding_json(const Finding* finding) {
  return {{"id", finding->id}, {"cause", name_of(finding->cause)}, {"message", finding->message}};
}

Json execution_json(const std::optional<Execution>& execution) {
  if (!execution) return nullptr;
  const Execution& e = *execution;
  return {{"description", e.description},
          {"ops", e.ops},
          {"verdict", name_of(e.verdict())},
          {"causes", e.causes},
          {"precisions", e.precisions},
          {"apis", e.entry_points},
          {"modes", e.modes},
          {"kernels", e.kernels},
          {"calls", e.calls},
          {"flops", or_null(e.flops)},
          {"gpu_time_ns", or_null(e.gpu_time_ns)},
          {"time_per_call_ns", or_null(e.time_per_call_ns)}};
}

Json change_json(const Change& change) {
  const auto& site = change.latest().call_site;
  return {{"description", change.latest().description},
          {"call_site",
           site ? Json{{"file", site->file}, {"line", site->line > 0 ? Json(site->line) : Json()}} : Json()},
          {"differences", each(change.differences, difference_json)},
          {"before", execution_json(change.before)},
          {"after", execution_json(change.after)}};
}

Json run_json(const Report& report) {
  return {{"diagnosis", name_of(report.summary.diagnosis)},
          {"predicted", report.predicted()},
          {"calls", report.summary.calls},
          {"kernel_time_ns", or_null(report.summary.kernel_time_ns)}};
}

}  // namespace

std::string diff_json(const Comparison& comparison) {
  const Comparison& c = comparison;
  const Json document = {{"schema_version", kDiffSchemaVersion},
                         {"same_work", c.same_work},
                         {"conclusion", name_of(c.conclusion)},
                         {"speedup", or_null(c.speedup)},
                         {"precision_changed", c.precision_changed},
                         {"headline", c.headline},
                         {"notes", c.notes},
                         {"before", run_json(*c.before)},
                         {"after", run_json(*c.after)},
                         {"setup", each(c.setup, difference_json)},
                         {"signals", each(c.signals, difference_json)},
                         {"new_findings", each(c.new_findings, finding_json)},
                         {"resolved_findings", each(c.resolved_findings, finding_json)},
                         {"regressions", each(c.regressions, change_json)},
                         {"improvements", each(c.improvements, change_json)},
                         {"other_changes", each(c.other_changes, change_json)},
                         {"unchanged", c.unchanged}};
  return dumped(document, 2) + "\n";
}

}  // namespace tcwatch::diff
