#include "base/json.hpp"
#include "base/format.hpp"
#include "report/fleet/render/formats.hpp"
#include "report/fleet/render/wording.hpp"

namespace tcwatch::fleet {
namespace {

constexpr int kFleetSchemaVersion = 1;

Json text_or_null(std::string_view text) {
  return text.empty() ? Json() : Json(text);
}

Json range_json(const std::optional<Range>& range) {
  return range ? Json{{"low", range->low}, {"typical", range->typical}, {"high", range->high}} : Json();
}

Json with_sum(Json object, const Sum& sum) {
  return object.add("runs", sum.runs)
      .add("gpu_seconds", sum.gpu_seconds)
      .add("saving_seconds", range_json(sum.saving_seconds));
}

Json group_json(const Group& group) {
  return with_sum(Json{{"key", text_or_null(group.key)}}, group);
}

Json cause_json(const SharedCause& cause) {
  return with_sum(Json{{"cause", cause.cause}}, cause)
      .add("fix", cause.fix)
      .add("risk", cause.risk)
      .add("fix_from", cause.example_job)
      .add("jobs", Json::list(cause.jobs, group_json));
}

Json unreadable_json(const Unreadable& file) {
  return {{"path", file.path}, {"reason", file.reason}};
}

// What both formats say of a run.
Json run_fields(const RunSummary& run) {
  return {{"run_id", run.found->id},      {"job", text_or_null(run.job)},
          {"predicted", run.predicted},   {"dry_run", run.dry_run},
          {"state", run.state},           {"diagnosis", run.diagnosis},
          {"gpu", text_or_null(run.gpu)}, {"gpus", run.gpus},
          {"report", run.report}};
}

Json run_json(const RunSummary& run) {
  Json labels = Json::object();
  for (const auto& [key, value] : run.labels) labels.add(key, value);
  return run_fields(run)
      .add("labels", labels)
      .add("start_time_ns", run.start_time_ns)
      .add("end_time_ns", run.end_time_ns)
      .add("gpu_seconds", run.gpu_seconds)
      .add("saving_seconds", range_json(run.saving_seconds))
      .add("worse", text_or_null(run.worse));
}

// An element on each line.
void write_list(const Output& out, std::string_view name, const auto& rows, const auto& to_json) {
  out.write(formatted(",\n  \"{}\": [", name));
  std::string_view comma;
  for (const auto& row : rows)
    out.write(formatted("{}\n    {}", std::exchange(comma, ","), to_json(row).text()));
  out.write(rows.empty() ? "]" : "\n  ]");
}

void add_figures(Json& row, std::string_view prefix, std::optional<double> gpu_seconds,
                 const std::optional<Range>& saving) {
  row.add(formatted("{}gpu_seconds", prefix), gpu_seconds);
  for (const auto& [suffix, end] :
       {std::pair("", &Range::typical), {"_low", &Range::low}, {"_high", &Range::high}})
    row.add(formatted("{}saving_seconds{}", prefix, suffix), saving ? Json(*saving.*end) : Json());
}

// Every row has every column. A run's figures and a finding's have their own, so that no sum counts twice.
void write_row(const Output& out, Json row, const RunSummary& run, const FindingSummary* finding) {
  const bool is_run = finding == nullptr;
  const FindingSummary shown = is_run ? FindingSummary{} : *finding;
  row.add("type", is_run ? "run" : "finding").add("worse", text_or_null(is_run ? run.worse : ""));
  add_figures(row, "", is_run ? run.gpu_seconds : std::nullopt, is_run ? run.saving_seconds : std::nullopt);
  row.add("cause", is_run ? Json() : Json(shown.cause))
      .add("actionable", is_run ? Json() : Json(shown.actionable))
      .add("finding_id", text_or_null(shown.id))
      .add("action", text_or_null(shown.action))
      .add("place", text_or_null(shown.place));
  add_figures(row, "finding_", shown.gpu_seconds, shown.saving_seconds);
  out.write(row.text() + '\n');
}

}  // namespace

void write_json(const Fleet& fleet, const Output& out) {
  out.write(formatted("{{\n  \"fleet_version\": {},\n  \"by\": {},\n  \"older_runs\": {},\n  \"total\": {}",
                      kFleetSchemaVersion, Json(fleet.by).text(), fleet.older_runs,
                      with_sum(Json::object(), fleet.total).text()));
  write_list(out, "groups", fleet.groups, group_json);
  write_list(out, "causes", fleet.causes, cause_json);
  write_list(out, "runs", fleet.runs, run_json);
  write_list(out, "unreadable", fleet.unreadable, unreadable_json);
  out.write("\n}\n");
}

void write_jsonl(const Fleet& fleet, const Output& out) {
  const auto time = [](std::optional<Nanoseconds> ns) { return ns ? Json(utc_text(*ns)) : Json(); };
  for (const RunSummary& run : fleet.runs) {
    Json common = run_fields(run);
    common.add("start_time", time(run.start_time_ns)).add("end_time", time(run.end_time_ns));
    common.add("group_key", text_or_null(run.label(fleet.by)));
    for (const auto& [name, value] : plainly_named_labels(run)) common.add("label_" + name, value);
    write_row(out, common, run, nullptr);
    for (const FindingSummary& finding : run.findings) write_row(out, common, run, &finding);
  }
}

}  // namespace tcwatch::fleet
