// Where the job's time went. Each operation is classed and costed once, here, and every share, gain, budget
// and metric is a sum over those entries.
#pragma once

#include <span>
#include <string>

#include "report/model/run.hpp"

namespace tcwatch {

// What shares and rankings are weighed in: time where most of the work was timed, else FLOPs.
TCWATCH_ENUM(Basis, time, flops)
// What a gain is a part of: all kernels where their times are known or predicted, else the matrix work alone.
TCWATCH_ENUM(Whole, gpu_time, matrix_time)

// Of an operation that has its verdict.
Category category_of(const Op& op);

struct Ledger {
  Ledger() = default;
  // Enters the cost of each operation, which must have its verdict and its prediction. A saved report states
  // its basis.
  explicit Ledger(Run& run, std::optional<Basis> stated = {});

  Basis basis = Basis::flops;
  Whole whole = Whole::matrix_time;
  EnumArray<Category, double> ns_by_category{};
  // The rest cover only what counts.
  EnumArray<Verdict, double> ns_by_verdict{}, weight_by_verdict{};
  EnumArray<Provenance, double> ns_by_provenance{};
  Tally tally;
  std::uint64_t launches = 0;           // a call that was not seen to launch counts as one
  std::uint64_t uncosted_launches = 0;  // neither timed nor predicted
  std::string an_uncosted_kernel;       // where others were predicted

  bool measured() const { return basis == Basis::time; }
  double matrix_ns() const { return ns_by_category[Category::matrix]; }
  double gpu_ns() const;
  double whole_ns() const { return whole == Whole::gpu_time ? gpu_ns() : matrix_ns(); }
  double computing_ns() const;  // the whole without collectives, which mostly wait for other ranks
  double all_weight() const;
  double matrix_weight() const { return all_weight() - weight_by_verdict[Verdict::non_matrix]; }
  std::optional<double> matrix_share(double weight) const;

  std::string_view unit() const { return measured() ? "matrix time" : "matrix FLOPs"; }
  std::string_view weight_title() const { return measured() ? "GPU time" : "FLOPs"; }
  std::string weight_text(double weight) const;  // "1.67 ms", "316 GFLOP"
  std::string share_text(double share) const;    // "12% of matrix time"
  std::string_view whole_text() const { return whole == Whole::gpu_time ? "GPU time" : "matrix time"; }

  // The job by parts: matrix work by its verdict and the rest by its category. They are times if the whole
  // is, and else FLOPs. Empty ones are left out.
  struct Part {
    std::string_view name;
    Verdict verdict;
    double share;
    std::string amount;
  };
  std::vector<Part> parts() const;
  std::string_view parts_title() const {
    return measured() || whole == Whole::gpu_time ? "GPU time" : "FLOPs";
  }
  // Says what counts in no share. Empty if nothing.
  std::string aside_note() const;
};

}  // namespace tcwatch
