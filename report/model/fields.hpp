// The JSON report's fields, declared once for both its writer and its reader. docs/report.schema.json
// publishes them. A visitor provides:
//   v(name, member)            a stored field; an empty string or optional is null
//   v.text(name, member)       a string that is never null
//   v.known(name, member)      likewise, where the default value (0, `unknown`) means "not known" and is null
//   v.derived(name, value)     written, and ignored when read
//   v.object(name, fn)         a nested object, whose fields fn visits
//   v.through(name, member, write, read)   stored in another form; `read` gives nothing if it is invalid
//   v.shape, v.extents         an operation's shape by its kind, and a convolution's lists
#pragma once

#include <numeric>
#include "gpus/catalogue.hpp"
#include "report/model/op_fields.hpp"
#include "report/model/report.hpp"

namespace tcwatch {

inline constexpr int kSchemaVersion = 1;

void fields(auto& v, Is<Steps> auto& s) {
  v("count", s.count);
  v("wall_time_ns", s.wall_time_ns);
}

void fields(auto& v, Is<Source> auto& s) {
  v("kind", s.kind);
  v("complete", s.complete);
  v("trace", s.trace);
  using Status = std::map<std::string, int>;
  v.through(
      "exit", s.exit,
      [](const std::optional<Exit>& exit) -> std::optional<Status> {
        if (!exit) return std::nullopt;
        return exit->signal != 0 ? Status{{"signal", exit->signal}} : Status{{"code", exit->code}};
      },
      [](Status status) { return std::optional(Exit{status["code"], status["signal"]}); });
  v("state", s.state);
  v("path", s.path);
  v("run_id", s.run_id);
  v("start_time_ns", s.start_time_ns);
  v("end_time_ns", s.end_time_ns);
  v("host", s.host);
  v("pid", s.pid);
  v("rank", s.rank);
  v.known("framework", s.framework);
  v("framework_version", s.framework_version);
  v("libraries", s.libraries);
  v("environment", s.environment);
  v("labels", s.labels);
  v.known("unlisted_ns", s.unlisted_ns);
  v("steps", s.steps);
  v("sees_operators", s.sees_operators);
  v("dropped_records", s.dropped_records);
  v("untimed_in_windows", s.untimed_in_windows);
}

void fields(auto& v, Is<Device> auto& d) {
  v("name", d.name);
  v.through(
      "compute_capability", d.capability,
      [](int cc) { return cc == 0 ? std::string() : gpus::capability_text(cc); },
      [](const std::string& text) { return gpus::parse_capability(text); });
  v("uuid", d.uuid);
  v("host", d.host);
  v("ordinal", d.ordinal);
  v.known("sm_count", d.sm_count);
  v.known("max_threads_per_sm", d.max_threads_per_sm);
  v.known("registers_per_sm", d.registers_per_sm);
  v.known("shared_bytes_per_sm", d.shared_per_sm);
}

void fields(auto& v, Is<SizeChange> auto& c) {
  v("from", c.from);
  v("to", c.to);
}

void fields(auto& v, Is<Snippet> auto& s) {
  v("language", s.language);
  v("where", s.where);
  v.text("code", s.code);
}

void fields(auto& v, Is<Remedy> auto& r) {
  v.text("label", r.label);
  v.text("call", r.call);
  v("precision", r.precision);
}

void fields(auto& v, Is<Finding> auto& f) {
  v("id", f.id);
  v("cause", f.cause);
  v("verdict", f.verdict);
  v("subject", f.subject);
  v("actionable", f.actionable);
  v.text("message", f.message);
  v("action", f.action);
  v.text("fix", f.fix);
  v.text("risk", f.risk);
  v("changes", f.changes);
  v("snippet", f.snippet);
  v("remedy", f.remedy);
  v("calls", f.calls);
  v("gpu_time_ns", f.gpu_time_ns);
  v("estimated_gpu_time_ns", f.estimated_time_ns);
  v("flops", f.flops);
  v("share", f.share);
  v("flops_per_second", f.flops_per_second);
  time_range_field(v, "estimated_saving_ns", f.estimated_saving_ns);
  v("ranks", f.ranks);
  v("call_sites", f.call_sites);
  v("layers", f.layers);
  v("former_ids", f.former_ids);
  v("ops", f.ops);
}

void fields(auto& v, Is<Speedup> auto& s) {
  v("low", s.low);
  v("typical", s.typical);
  v("high", s.high);
  v("of", s.of);
}

void fields(auto& v, Is<Headroom> auto& h) {
  v("dtype", h.dtype);
  v("speedup", h.speedup);
}

void fields(auto& v, Is<Step> auto& s) {
  v("count", s.count);
  v("launches", s.launches);
  v("gpu_time_ns", s.gpu_time_ns);
  time_range_field(v, "predicted_time_ns", s.predicted_time_ns);
  v("wall_time_ns", s.wall_time_ns);
}

void fields(auto& v, Is<TimeShares> auto& s) {
  v("matrix", s.matrix);
  v("copies", s.copies);
  v("other", s.other);
  v("collective", s.collective);
}

void fields(auto& v, Is<Summary> auto& s) {
  v("diagnosis", s.diagnosis);
  v.text("headline", s.headline);
  v("speedup", s.speedup);
  v("wall_speedup", s.wall_speedup);
  v("headroom", s.headroom);
  v("step", s.step);
  v("time_shares", s.time_shares);
  v("flops_utilization", s.flops_utilization);
  v("basis", s.basis);
  v("calls", s.calls);
  v("failed_calls", s.failed_calls);
  v("kernel_launches", s.kernel_launches);
  v("estimated_launches", s.estimated_launches);
  v("untimed_launches", s.untimed_launches);
  v("kernel_time_ns", s.kernel_time_ns);
  const auto by_verdict = [&](const char* name, auto& member) {
    v.object(name, [&](auto& times) {
      for (const Verdict verdict : kEnumValues<Verdict>) {
        times.through(
            name_of(verdict), member[verdict],
            [&](Nanoseconds time) { return s.kernel_time_ns ? std::optional(time) : std::nullopt; },
            [](std::optional<Nanoseconds> time) { return time; });
      }
    });
  };
  by_verdict("time_ns", s.time_ns);
  v.derived("estimated_kernel_time_ns",
            s.kernel_time_ns
                ? std::optional(std::reduce(s.estimated_time_ns.begin(), s.estimated_time_ns.end()))
                : std::nullopt);
  by_verdict("estimated_time_ns", s.estimated_time_ns);
  v.object("flops", [&](auto& flops) {
    for (const Verdict verdict : kEnumValues<Verdict>) flops(name_of(verdict), s.flops[verdict]);
  });
  v("outside_calls_ns", s.outside_calls_ns);
  time_range_field(v, "predicted_time_ns", s.predicted_time_ns);
  time_range_field(v, "predicted_kernel_time_ns", s.predicted_kernel_time_ns);
}

void fields(auto& v, Is<Signal> auto& s) {
  v.text("name", s.name);
  v("value", s.value);
  v.text("unit", s.unit);
  v.text("source", s.source);
  v("scope", s.scope);
  v("window_ns", s.window_ns);
  v("basis", s.basis);
  v.text("definition", s.definition);
  v("device", s.device);
  v("kernel", s.kernel);
  v("limited_by", s.limited_by);
  v("source_index", s.source_index);
  v.known("samples", s.samples);
}

void fields(auto& v, Is<TriageStep> auto& t) {
  v.text("question", t.question);
  v("answer", t.answer);
  v.text("detail", t.detail);
}

void fields(auto& v, Is<Warning> auto& w) {
  v.text("code", w.code);
  v.text("message", w.message);
}

void fields(auto& v, Is<Report> auto& r) {
  v.derived("schema_version", kSchemaVersion);
  v("rules_version", r.rules_version);
  v.derived("predicted", r.predicted());
  v("region", r.region);
  v("sources", r.sources);
  v("devices", r.devices);
  v("summary", r.summary);
  v("findings", r.findings);
  v("warnings", r.warnings);
  v("triage", r.triage);
  v("signal_notes", r.signal_notes);
  v("signals", r.signals);
  v("ops", r.ops);
}

}  // namespace tcwatch
