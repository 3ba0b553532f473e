#include "report/facts/facts.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tcwatch {
namespace {

Permission permission_of(const Op& op, DataType input, const Context& context) {
  Permission permission = std::max(op.compute_type.permission(), op.math_mode.permission(input));
  // From Ampere on, cuBLAS ignores the algorithm.
  if (op.tensor_op_algorithm && context.hardware.at(op.device).capability < 80) {
    permission = std::max(permission, Permission::down_conversion);
  }
  if (context.tf32_forced && is_single_precision(input) && permission == Permission::same_precision &&
      context.hardware.at(op.device).capability >= 80) {
    return Permission::tf32;
  }
  const bool by_variable = (context.emulates_fp32 && is_single_precision(input)) ||
                           (context.emulates_fp64 && is_double_precision(input));
  return by_variable && permission == Permission::same_precision ? Permission::emulation : permission;
}

std::vector<Observation> observe_all(const Run& run) {
  std::vector<Observation> seen;
  seen.reserve(run.ops.size());
  for (const Op& op : run.ops) seen.push_back(observe(op));
  return seen;
}

}  // namespace

Facts::Facts(const Op& operation, const Observation& observation, const Context& surroundings)
    : op(operation),
      seen(observation),
      context(surroundings),
      hardware(surroundings.hardware.at(operation.device)),
      permission(permission_of(operation, observation.input, surroundings)) {
  const Verdict outcome = seen.slow_alignment         ? Verdict::degraded
                          : seen.tensor_core == false ? Verdict::missed
                                                      : Verdict::unknown;
  if (!is_double_precision(seen.input)) misaligned = misalignments(op, seen.input, outcome);
}

const GemmShape* Facts::gemm() const {
  const auto* shape = std::get_if<GemmShape>(&op.shape);
  return shape != nullptr && shape->m > 0 ? shape : nullptr;
}

const ConvShape* Facts::conv() const {
  const auto* shape = std::get_if<ConvShape>(&op.shape);
  return shape != nullptr && shape->c > 0 && shape->groups > 0 ? shape : nullptr;
}

double Facts::input_casts_ns() const {
  const Work work = work_of(op.shape);
  double time = 0;
  for (const double elements : {work.a, work.b}) {
    const auto runs = context.runs_by_operand.find({seen.input, elements});
    if (runs == context.runs_by_operand.end() || runs->second <= 0) continue;
    time += context.neighbours.time_on(elements, [&](const Neighbours::Pass& pass) {
      return pass.is_cast() && pass.traffic->to == seen.input;
    }) / runs->second;
  }
  return time;
}

bool Facts::in_scope(std::string_view part) const {
  return std::ranges::any_of(op.scopes, [&](const std::string& scope) { return contains(scope, part); });
}

bool Facts::is_hidden_product() const {
  constexpr double kShortestUnsizedNs = 100'000;
  if (gemm() != nullptr) return !op.traffic.empty();
  // Without operators' sizes, only the kernel for distances shows what it does.
  return !op.kernels.empty() && op.kernels.front().parsed.measures_distances &&
         op.time_per_run_ns() >= kShortestUnsizedNs;
}

bool Facts::is_matrix_vector() const {
  if (const auto* s = gemm()) return std::min({s->m, s->n, s->k}) == 1;
  return seen.name.work == KernelWork::gemv && conv() == nullptr;
}

bool Facts::is_depthwise() const {
  if (const auto* s = conv()) return s->groups > 1 && s->groups == s->c;
  return seen.name.work == KernelWork::depthwise || in_scope("depthwise");
}

bool Facts::has_few_channels() const {
  const auto* s = conv();
  return s != nullptr && !is_depthwise() && s->c / s->groups <= kFewChannels;
}

bool Facts::stays_fp32() const {
  return is_single_precision(seen.input) && permission != Permission::down_conversion;
}

bool Facts::emulates() const {
  return permission == Permission::emulation && can_emulate(seen.input, hardware);
}

RunFacts::RunFacts(const Run& run) : seen_(observe_all(run)), context_(run, seen_) {
  facts_.reserve(seen_.size());
  for (std::size_t i = 0; i < seen_.size(); ++i) facts_.emplace_back(run.ops[i], seen_[i], context_);
}

bool can_emulate(DataType type, const Hardware& hardware) {
  if (is_double_precision(type)) return hardware.tensor_cores_take(DataType::bf16);
  return is_single_precision(type) && hardware.capability / 10 == 10;
}

}  // namespace tcwatch
