#include "report/facts/floor.hpp"

namespace tcwatch {

std::optional<timing::Bound> bound_of(const Facts& f) {
  if (f.op.verdict() == Verdict::non_matrix || !f.op.flops_per_call()) return std::nullopt;
  const bool at_tensor_peak = f.op.on_tensor_cores() || !is_single_precision(f.seen.input);
  const timing::Units units = f.op.on_tensor_cores() && f.emulates() ? timing::Units::emulated
                              : at_tensor_peak                       ? timing::Units::tensor_cores
                                                                     : timing::Units::cuda_cores;
  auto bound = timing::lower_bound({f.op.shape, f.seen.input, f.op.dtype.d, units}, f.hardware);
  // Fused attention keeps FP32's precision, by three products in TF32.
  if (bound && f.op.kind == OpKind::attention && f.seen.input == DataType::fp32 &&
      units == timing::Units::tensor_cores) {
    bound->by_memory = bound->ns > 3 * bound->math_ns;
    bound->ns = std::max(bound->ns, 3 * bound->math_ns);
  }
  const double part = f.op.pooled_multiply_adds.value_or(0) / work_of(f.op.shape).multiply_adds;
  if (bound && part > 0)
    std::tie(bound->ns, bound->math_ns) = std::pair(bound->ns * part, bound->math_ns * part);
  return bound;
}

}  // namespace tcwatch
