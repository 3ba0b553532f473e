#include "report/read/json/consistency.hpp"

#include <unordered_map>

#include "base/error.hpp"

namespace tcwatch {
namespace {

constexpr double kLongestTotalNs = 1e18;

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
    for (const Kernel& kernel : op.kernels) check_time(kernel.time_ns);
    for (const SourceShare& share : op.by_source) {
      require_index(share.source, report.sources.size(), "sources");
      require_index(share.device, report.devices.size(), "devices");
      check_time(share.gpu_time_ns);
    }
  }
  for (const Signal& signal : report.signals) {
    require_index(signal.device, report.devices.size(), "devices");
    require_index(signal.source_index, report.sources.size(), "sources");
  }
}

void derive_optional_fields(Report& report) {
  Summary& summary = report.summary;
  summary.basis = summary.kernel_time_ns > 0 ? Basis::time : Basis::flops;
  summary.flops = {};
  summary.failed_calls = 0;
  std::unordered_map<std::string_view, const Op*> by_id;
  for (const Op& op : report.ops) {
    by_id[op.id] = &op;
    summary.failed_calls += op.failed_calls;
    summary.flops[op.verdict()] += op.flops().value_or(0);
  }
  for (Finding& finding : report.findings) {
    double cost = 0;
    for (const std::string& id : finding.ops) {
      const auto op = by_id.find(id);
      if (op == by_id.end()) continue;
      if (finding.verdict != Verdict::missed) finding.verdict = op->second->verdict();
      cost += cost_of(*op->second, summary.basis);
    }
    if (cost > 0 && summary.matrix_cost() > 0) finding.share = cost / summary.matrix_cost();
  }
}

}  // namespace

void make_consistent(Report& report, bool has_optional_fields) {
  if (!report.ops.empty() && report.sources.empty()) report.sources.emplace_back();
  if (!report.ops.empty() && report.devices.empty()) report.devices.emplace_back();
  check_references(report);
  for (Op& op : report.ops) {
    if (op.stated_time_ns == op.kernel_time_ns()) op.stated_time_ns.reset();
  }
  if (!has_optional_fields) derive_optional_fields(report);
}

}  // namespace tcwatch
