#include "report/import/json/consistency.hpp"

#include <set>
#include <unordered_map>

#include "base/error.hpp"

namespace tcwatch {
namespace {

constexpr double kLongestTotalNs = 1e18;

using OpsById = std::unordered_map<std::string_view, const Op*>;

void require_index(std::optional<std::size_t> index, std::size_t count, std::string_view list) {
  if (index >= count) throw Error("it refers to {}[{}], which it does not have", list, *index);
}

void check_references(const Report& report) {
  double total_ns = 0;
  const auto check_time = [&](std::optional<Nanoseconds> time) {
    total_ns += static_cast<double>(time.value_or(0));
    if (time.value_or(0) < 0 || total_ns > kLongestTotalNs)
      throw Error("its times are negative or impossibly long");
  };
  for (const Op& op : report.ops) {
    require_index(op.device, report.devices.size(), "devices");
    check_time(op.stated_time_ns);
    for (const Kernel& kernel : op.kernels) {
      check_time(kernel.time_ns);
      check_time(kernel.inferred_time_ns);
    }
    check_time(op.estimated_time_ns());
    for (const SourceShare& share : op.by_source) {
      require_index(share.source, report.sources.size(), "sources");
      require_index(share.device, report.devices.size(), "devices");
      check_time(share.estimated_time_ns());
    }
  }
  for (const Signal& signal : report.signals) {
    require_index(signal.device, report.devices.size(), "devices");
    require_index(signal.source_index, report.sources.size(), "sources");
  }
}

void derive_from_ops(Finding& finding, const Ledger& ledger, const OpsById& ops) {
  finding.calls = 0;
  finding.gpu_time_ns.reset();
  finding.flops.reset();
  double cost = 0;
  for (const std::string& id : std::set(finding.ops.begin(), finding.ops.end())) {
    const auto found = ops.find(id);
    if (found == ops.end()) continue;
    const Op& op = *found->second;
    if (finding.verdict != Verdict::missed) finding.verdict = op.verdict();
    finding.calls += op.calls;
    accumulate(finding.gpu_time_ns, op.gpu_time_ns());
    accumulate(finding.flops, op.flops());
    if (finding.call_sites.empty()) finding.call_sites = op.call_sites;
    cost += op.cost.weight;
  }
  if (cost > 0) finding.share = ledger.matrix_share(cost);
}

void derive_optional_fields(Report& report) {
  Summary& summary = report.summary;
  summary.basis = summary.kernel_time_ns > 0 ? Basis::time : Basis::flops;
  summary.flops = {};
  summary.failed_calls = 0;
  if (summary.headline.empty()) summary.headline = "As the saved report has it.";
  OpsById by_id;
  for (Op& op : report.ops) {
    by_id[op.id] = &op;
    summary.failed_calls += op.failed_calls;
    summary.flops[op.verdict()] += op.flops().value_or(0);
    for (Kernel& kernel : op.kernels) kernel.timed_launches = op.gpu_time_ns() ? kernel.launches : 0;
  }
  const Ledger ledger(report, summary.basis);
  for (Finding& finding : report.findings) derive_from_ops(finding, ledger, by_id);
}

}  // namespace

void make_consistent(Report& report, bool has_optional_fields) {
  if (!report.ops.empty() && report.sources.empty()) report.sources.emplace_back();
  if (!report.ops.empty() && report.devices.empty()) report.devices.emplace_back();
  check_references(report);
  for (Op& op : report.ops) {
    if (op.stated_time_ns == op.kernel_time_ns()) op.stated_time_ns.reset();
    for (Kernel& kernel : op.kernels) {
      if (kernel.code && kernel.code->architecture.sm == 0) kernel.code.reset();  // it had no `arch`
    }
  }
  parse_kernel_names(report.ops);
  if (!has_optional_fields) derive_optional_fields(report);
  report.ledger = Ledger(report, report.summary.basis);
  // Older reports have no estimates.
  report.summary.estimated_time_ns = {};
  for (const Op& op : report.ops)
    report.summary.estimated_time_ns[op.verdict()] += op.estimated_time_ns().value_or(0);
  for (Finding& finding : report.findings) {
    if (!finding.estimated_time_ns) finding.estimated_time_ns = finding.gpu_time_ns;
  }
}

}  // namespace tcwatch
