// Everything that is known about one operation: its record, what was seen to run, and its surroundings.
#pragma once

#include "report/facts/alignment.hpp"
#include "report/facts/context.hpp"

namespace tcwatch {

struct Facts {
  Facts(const Op& operation, const Observation& observation, const Context& surroundings);

  const Op& op;
  const Observation& seen;
  const Context& context;
  const Hardware& hardware;
  Permission permission;  // from its compute type, math mode and algorithm
  std::vector<Misalignment> misaligned;

  // Null unless it is one, with known sizes.
  const GemmShape* gemm() const;
  const ConvShape* conv() const;

  // What the casts that make its inputs take for each run. Products that read one cast share it.
  double input_casts_ns() const;

  bool in_scope(std::string_view part) const;  // of the name of an operator around it
  bool is_convolution() const { return tcwatch::is_convolution(op, seen); }
  bool is_own_kernel() const { return tcwatch::is_own_kernel(op, seen); }
  bool is_hidden_product() const;  // element-wise kernels compute it, and no library is called
  bool is_matrix_vector() const;
  bool is_depthwise() const;
  bool has_few_channels() const;
  bool stays_fp32() const;  // no setting lets the library narrow it to half precision
  bool emulates() const;    // its wide type may be built from narrow products, and this GPU can do that
};

// The facts of each operation of a run, in order. The run must outlive it, and its kernels have been judged.
class RunFacts {
 public:
  explicit RunFacts(const Run& run);
  RunFacts(const RunFacts&) = delete;
  RunFacts& operator=(const RunFacts&) = delete;

  const Facts& operator[](std::size_t index) const { return facts_[index]; }
  auto begin() const { return facts_.begin(); }
  auto end() const { return facts_.end(); }

 private:
  std::vector<Observation> seen_;
  Context context_;
  std::vector<Facts> facts_;
};

// cuBLAS builds FP32 from BF16 on the data-centre Blackwell chips, and FP64 from INT8 from Ampere on.
bool can_emulate(DataType type, const Hardware& hardware);

}  // namespace tcwatch
