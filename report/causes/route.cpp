#include "report/causes/route.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "report/causes/rule.hpp"
#include "report/timing/timing.hpp"

namespace tcwatch {
namespace {

constexpr double kLeastGain = 1.1;
constexpr Range kSpreadOfOthers{0.75, 1, 1.35};

timing::Units units_of(const Facts& f) {
  using enum timing::Units;
  if (f.op.verdict() == Verdict::missed || f.seen.tensor_core == false) return cuda_cores;
  if (f.op.on_tensor_cores() && f.emulates()) return emulated;
  if (f.seen.tensor_core == true) return tensor_cores;
  // What is excused stays on CUDA cores if its type would.
  return f.op.on_tensor_cores() || element_bytes(f.seen.input) < 4 ? tensor_cores_allowed : cuda_cores;
}

}  // namespace

void Route::narrow_to(DataType type) {
  problem.input = problem.output = type;
  allow_tensor_cores();
}

void Route::add_pass(Motion motion, double elements, double bytes_of_each, const Hardware& hardware) {
  const auto time = timing::memory_pass(motion, elements * bytes_of_each, elements, hardware);
  other_ns += time && elements > 0 ? time->typical : 0;
}

void Route::align(const std::vector<Misalignment>& numbers) {
  std::erase_if(misaligned, [&](const Misalignment& one) { return std::ranges::count(numbers, one) > 0; });
  problem.alignment = kFullAlignment;
  for (const Misalignment& number : misaligned) problem.alignment = std::min(problem.alignment, number.bytes);
}

timing::AttentionKernel attention_kernel_of(const Facts& f) {
  using enum timing::AttentionKernel;
  if (f.op.kind != OpKind::attention && f.seen.name.work != KernelWork::attention) return usual;
  if (f.op.is_cudnn() || contains(f.op.api, "cudnn") || f.seen.name.origin == KernelOrigin::cudnn)
    return cudnn;
  const std::string_view name =
      f.op.main_kernel() != nullptr ? std::string_view(f.op.main_kernel()->name) : "";
  if (contains(name, "fmha_cutlass")) return memory_efficient;
  return contains(name, "flash_fwd_") || contains(name, "flash_bwd_") ? flash2 : usual;
}

std::optional<Route> route_of(const Facts& f) {
  const Op& op = f.op;
  if (op.verdict() == Verdict::unknown || op.verdict() == Verdict::non_matrix) return std::nullopt;
  Route route{{op.shape, f.seen.input, op.dtype.d, units_of(f)}, {}, op.pointer_alignment};
  const double multiply_adds = work_of(op.shape).multiply_adds;
  if (op.pooled_multiply_adds && multiply_adds > 0) route.part = *op.pooled_multiply_adds / multiply_adds;
  const KernelName& kernel = f.seen.name;
  route.problem.attention_kernel = attention_kernel_of(f);
  if (!has_cause_of_kind(op, CauseKind::kernel) && op.on_tensor_cores()) {
    using enum timing::AttentionKernel;
    route.problem.older_kernel = (kernel.generation != 0 && kernel.generation < 90) ||
                                 route.problem.attention_kernel == flash2 ||
                                 route.problem.attention_kernel == memory_efficient;
  } else {
    route.misaligned = f.misaligned;
    // cuDNN pads what it needs.
    if (op.kind == OpKind::conv && op.on_tensor_cores())
      std::erase_if(route.misaligned, [&](const Misalignment& number) { return !op.has(number.cause); });
    route.align({});
  }
  if (f.seen.slow_alignment && route.misaligned.empty()) {
    route.problem.alignment = std::max(1, static_cast<int>(kernel.alignment * element_bytes(f.seen.input)));
  }
  for (const Cause cause : op.judgement->causes) rule_of(cause).add_to_route(route, f);
  return route;
}

std::optional<Range> time_of(const Route& route, const Hardware& hardware) {
  const auto time = timing::predict_in_job(route.problem, hardware);
  if (!time) return std::nullopt;
  const Range own = route.own_ns ? kSpreadOfOthers * *route.own_ns : *time * route.part;
  return own + kSpreadOfOthers * route.other_ns;
}

bool may_pay(const Route& before, const Route& after, const Hardware& hardware) {
  const auto old_time = time_of(before, hardware);
  const auto new_time = time_of(after, hardware);
  return !old_time || !new_time || old_time->typical > kLeastGain * new_time->typical;
}

}  // namespace tcwatch
