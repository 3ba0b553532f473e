// Two runs, compared.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "report/model/report.hpp"

namespace tcwatch::diff {

// How one run executed one matrix problem, in one or several operations.
struct Execution {
  std::string description;
  std::vector<std::string> ops;  // ids
  std::uint64_t calls = 0;
  EnumArray<Verdict, std::uint64_t> calls_by_verdict{};
  std::optional<Nanoseconds> gpu_time_ns;
  std::optional<Nanoseconds> estimated_time_ns;
  std::optional<double> time_per_call_ns;
  std::optional<double> price_ns;  // of a call, by its arguments alone
  std::optional<double> flops;
  std::set<std::string> shapes, causes, precisions, entry_points, modes, kernels;
  std::optional<CallSite> call_site;

  Verdict verdict() const;  // the worst
};

struct Difference {
  std::string name;
  std::string before;
  std::string after;
};

struct Change {
  std::optional<Execution> before;
  std::optional<Execution> after;
  std::vector<Difference> differences;
  double weight = 0;  // its share of the matrix work, in the run where that is larger

  const Execution& latest() const { return after ? *after : *before; }
};

TCWATCH_ENUM(Conclusion, not_established, faster, slower, unchanged)

// Refers to both reports.
struct Comparison {
  const Report* before = nullptr;
  const Report* after = nullptr;
  bool comparable = false;  // both hold matrix work
  bool same_work = false;
  bool precision_changed = false;
  Conclusion conclusion = Conclusion::not_established;
  std::optional<double> speedup;            // of all kernel time; only with a conclusion
  std::optional<double> predicted_speedup;  // of matrix time, between two dry runs of the same work
  std::string headline;
  std::vector<std::string> notes;
  std::vector<Difference> setup;    // GPU, versions and variables
  std::vector<Difference> signals;  // shown for context; they decide nothing
  std::vector<const Finding*> resolved_findings;
  std::vector<const Finding*> new_findings;
  // Each list is sorted by weight. `other_changes` are neither better nor worse, as far as was seen.
  std::vector<Change> regressions, improvements, other_changes;
  std::size_t unchanged = 0;
};

// The actionable ones.
std::vector<const Finding*> findings_only_in(const Report& one, const Report& other);

Comparison compare(const Report& before, const Report& after);

}  // namespace tcwatch::diff
