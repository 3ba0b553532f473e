#include "report/diff/execution.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/model/describe.hpp"
#include "report/names/kernel_name.hpp"

namespace tcwatch::diff {
namespace {

constexpr std::size_t kLongestName = 100;
constexpr std::size_t kMostListed = 3;
constexpr std::array kWorstFirst{Verdict::missed, Verdict::degraded, Verdict::unknown,
                                 Verdict::not_applicable, Verdict::tensor_core};

// Empty where it is not known in which precision the products were taken.
std::string precision_of(const Op& op) {
  DataType type = op.dtype.a;
  if (type == DataType::unknown && !op.kernels.empty()) type = op.main_kernel()->parsed.input;
  if (type == DataType::unknown) return "";
  const Permission permission = std::max(op.compute_type.permission(), op.math_mode.permission(type));
  if (op.on_tensor_cores() && permission == Permission::emulation)
    return formatted("emulated {}", name_of(type));
  if (op.on_tensor_cores() && type == DataType::fp32) {
    const DataType narrow = op.compute_type.narrows_to();
    return std::string(narrow == DataType::unknown ? "tf32" : name_of(narrow));
  }
  return formatted("{}{}", name_of(type), op.compute_type.sums_in_fp16() ? " with fp16 sums" : "");
}

void add_names(Execution& execution, const Op& op, Framework framework) {
  const auto add = [](std::set<std::string>& names, std::string name) {
    if (!name.empty()) names.insert(std::move(name));
  };
  add(execution.shapes, shape_text(op, framework));
  add(execution.precisions, precision_of(op));
  add(execution.entry_points, op.api);
  add(execution.modes, op.compute_type.name());
  add(execution.modes, op.math_mode.name());
  for (const Kernel& kernel : op.kernels) add(execution.kernels, kernel.name);
  if (!op.judgement) return;
  for (const Cause cause : op.judgement->causes) execution.causes.emplace(name_of(cause));
}

std::string description_of(const Match& match, const Op& op, Framework framework) {
  if (match.by == MatchedBy::family) return formatted("{} work, matched without sizes", match.family);
  return describe(op, framework,
                  op.kind == OpKind::kernel ? short_kernel_name(main_kernel_name(op), kLongestName) : "");
}

std::string listed(std::vector<std::string> names) {
  return names.empty() ? "none" : first_few(std::move(names), kMostListed);
}

std::string listed(const std::set<std::string>& names) {
  return listed(std::vector(names.begin(), names.end()));
}

std::string kernels_only_in(const Execution& one, const Execution& other) {
  std::vector<std::string> names;
  std::ranges::set_difference(one.kernels, other.kernels, std::back_inserter(names));
  for (std::size_t i = 0; i < std::min(names.size(), kMostListed); ++i) {
    names[i] = short_kernel_name(names[i], kLongestName);
  }
  return listed(std::move(names));
}

std::string verdicts_text(const Execution& execution) {
  std::vector<std::string> parts;
  for (const Verdict verdict : kWorstFirst) {
    const std::uint64_t calls = execution.calls_by_verdict[verdict];
    if (calls == execution.calls) return std::string(name_of(verdict));
    if (calls == 0) continue;
    const double share = static_cast<double>(calls) / static_cast<double>(execution.calls);
    parts.push_back(formatted("{} {}", percent_text(share), name_of(verdict)));
  }
  return join(parts, ", ");
}

}  // namespace

Verdict Execution::verdict() const {
  const auto* worst =
      std::ranges::find_if(kWorstFirst, [this](Verdict v) { return calls_by_verdict[v] > 0; });
  return worst == kWorstFirst.end() ? Verdict::unknown : *worst;
}

std::optional<Execution> execution_of(const Match& match, const Ops& ops, Framework framework,
                                      const Hardware& hardware) {
  if (ops.empty()) return std::nullopt;
  Execution execution{.description = description_of(match, *ops.front(), framework), .calls = runs_of(ops)};
  double timed_calls = 0;
  for (const Op* op : ops) {
    execution.ops.push_back(op->id);
    execution.calls_by_verdict[op->verdict()] += op->runs();
    accumulate(execution.flops, op->flops());
    if (const auto price = price_of(request_of(*op), hardware))
      accumulate(execution.price_ns, std::optional(*price * static_cast<double>(op->runs()) /
                                                   static_cast<double>(execution.calls)));
    accumulate(execution.gpu_time_ns, op->gpu_time_ns());
    accumulate(execution.estimated_time_ns, op->estimated_time_ns());
    if (const auto each = op->time_per_run_ns())
      timed_calls += static_cast<double>(*op->estimated_time_ns()) / *each;
    const bool one_place = match.by != MatchedBy::family || ops.size() == 1;
    if (one_place && !execution.call_site && !op->call_sites.empty())
      execution.call_site = op->call_sites.front();
    add_names(execution, *op, framework);
  }
  if (timed_calls > 0)
    execution.time_per_call_ns = static_cast<double>(*execution.estimated_time_ns) / timed_calls;
  return execution;
}

std::optional<double> severity(const Execution& execution) {
  const auto calls = [&](Verdict verdict) {
    return static_cast<double>(execution.calls_by_verdict[verdict]);
  };
  const double judged = calls(Verdict::missed) + calls(Verdict::degraded) + calls(Verdict::tensor_core);
  if (judged == 0) return std::nullopt;
  return (2 * calls(Verdict::missed) + calls(Verdict::degraded)) / judged;
}

std::vector<Difference> differences_between(const Execution& before, const Execution& after) {
  std::vector<Difference> found;
  const auto note = [&](const char* name, std::string old, std::string now) {
    if (old != now) found.push_back({name, std::move(old), std::move(now)});
  };
  const auto note_recorded = [&](const char* name, std::set<std::string> Execution::* names) {
    if (!(before.*names).empty() && !(after.*names).empty())
      note(name, listed(before.*names), listed(after.*names));
  };
  note("verdict", verdicts_text(before), verdicts_text(after));
  note("causes", listed(before.causes), listed(after.causes));
  note_recorded("precision", &Execution::precisions);
  note_recorded("shape", &Execution::shapes);
  note_recorded("entry point", &Execution::entry_points);
  note_recorded("mode", &Execution::modes);
  if (!before.kernels.empty() && !after.kernels.empty() && before.kernels != after.kernels) {
    found.push_back({"kernel", kernels_only_in(before, after), kernels_only_in(after, before)});
  }
  return found;
}

}  // namespace tcwatch::diff
