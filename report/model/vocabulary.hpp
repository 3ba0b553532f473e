// The words of a verdict. docs/causes.md explains each.
#pragma once

#include "base/named_enum.hpp"

namespace tcwatch {

TCWATCH_ENUM(Verdict, tensor_core, degraded, missed, not_applicable, unknown, non_matrix)

// Strongest first. `none` goes with a verdict that nothing supports, such as a call that always failed.
TCWATCH_ENUM(Evidence, machine_code, counters, library, kernel_name, rule, none)

// Ranked: an operation lists its causes in this order, the main one first. Each has a file in report/causes/.
#define TCWATCH_CAUSES                                                                                      \
  no_tensor_cores, gemv, depthwise, fp64, too_small, pedantic_mode, tf32_override_env,                      \
      attention_math_backend, unfused_attention, framework_fallback, gemm_as_gemv, unfolded_batch,          \
      tiny_batched_products, product_outside_gemm, conv_as_linear, slow_attention_kernel,                   \
      many_small_products, casts_around_product, fp64_in_mixed_run, fp32_in_mixed_run, fma_math, tf32_off,  \
      fp32_no_mixed_precision, dtype_unsupported, int8_layout, few_input_channels, unaligned_dimension,     \
      unaligned_leading_dimension, misaligned_pointer, layout_conversion, wrong_build_arch, heuristic_miss, \
      slow_for_shape, far_from_floor
#define TCWATCH_ENUM_OF_LIST(Name, list) TCWATCH_ENUM(Name, list)
TCWATCH_ENUM_OF_LIST(Cause, TCWATCH_CAUSES)

TCWATCH_ENUM(Diagnosis, healthy, degraded, missed, not_matrix_heavy, inconclusive, unexplained)

}  // namespace tcwatch
