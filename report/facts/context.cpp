#include "report/facts/context.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "report/timing/timing.hpp"

namespace tcwatch {
namespace {

std::string_view value_of(const std::map<std::string, std::string>& values, const std::string& key) {
  const auto found = values.find(key);
  return found == values.end() ? std::string_view() : trim(found->second);
}

// Library kernels are named for the generation that they were written for, and run on no older one.
Hardware hardware_of(const Run& run, std::size_t index, std::span<const Observation> seen) {
  Device device = run.devices[index];
  if (Hardware(device).capability != 0) return Hardware(device);
  for (std::size_t i = 0; i < seen.size(); ++i) {
    if (run.ops[i].device != index || !run.ops[i].counts()) continue;
    const int generation = seen[i].code ? seen[i].code->architecture.sm : seen[i].name.generation;
    // An old kernel does not show that the GPU is old.
    if (generation >= 70) device.capability = std::max(device.capability, generation);
  }
  return Hardware(device);
}

// FLOPs and runs.
using TypeWork = EnumArray<DataType, std::pair<double, double>>;

TypeWork work_by_type(const Run& run, std::span<const Observation> seen) {
  TypeWork work{};
  for (std::size_t i = 0; i < seen.size(); ++i) {
    if (!seen[i].matrix_work || seen[i].input == DataType::unknown || !run.ops[i].counts()) continue;
    work[seen[i].input].first += run.ops[i].flops().value_or(0);
    work[seen[i].input].second += static_cast<double>(run.ops[i].runs());
  }
  return work;
}

bool is_mostly_half(const TypeWork& work) {
  double more_flops = 0, more_runs = 0;
  for (const DataType type : kEnumValues<DataType>) {
    const double sign = element_bytes(type) < 4 ? 1 : element_bytes(type) == 4 ? -1 : 0;
    more_flops += sign * work[type].first;
    more_runs += sign * work[type].second;
  }
  return more_flops > 0 || more_runs > 0;
}

double fp64_share_of(const Run& run, std::span<const Observation> seen, std::span<const Hardware> hardware) {
  if (std::ranges::none_of(seen, is_double_precision, &Observation::input)) return 0;
  double fp64 = 0;
  double all = 0;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    const Op& op = run.ops[i];
    if (!seen[i].matrix_work || !op.counts()) continue;
    const auto measured = op.estimated_time_ns();
    const auto each = timing::predict({op.shape, seen[i].input}, hardware[op.device]);
    const double time = measured ? static_cast<double>(*measured)
                                 : (each ? each->typical : 0) * static_cast<double>(op.runs());
    all += time;
    if (is_double_precision(seen[i].input)) fp64 += time;
  }
  return all > 0 ? fp64 / all : 0;
}

double share_of_loose_transposes(const Run& run, std::span<const Observation> seen) {
  Nanoseconds transposes = 0, all = 0;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    const Op& op = run.ops[i];
    if (op.kind != OpKind::kernel || !op.counts() || !seen[i].matrix_work) continue;
    transposes += conversion_time(op);
    if (seen[i].converts_layout || is_convolution(op, seen[i])) all += op.estimated_time_ns().value_or(0);
  }
  return all > 0 ? static_cast<double>(transposes) / static_cast<double>(all) : 0;
}

double usual_slowness_of(const Run& run, std::span<const Observation> seen,
                         std::span<const Hardware> hardware) {
  constexpr std::size_t kFewestCalls = 3;
  constexpr double kShortestNs = 20'000;  // a shorter call may not have filled even a part of the GPU
  std::vector<double> ratios;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    const Op& op = run.ops[i];
    const auto each = op.counts() && op.kind != OpKind::kernel ? op.time_per_run_ns() : std::nullopt;
    const auto units = seen[i].tensor_core == true ? timing::Units::tensor_cores : timing::Units::cuda_cores;
    const auto usual =
        each ? timing::predict({op.shape, seen[i].input, op.dtype.d, units}, hardware[op.device])
             : std::nullopt;
    if (usual && usual->typical >= kShortestNs && !seen[i].slow_alignment)
      ratios.push_back(*each / usual->typical);
  }
  double slowness = 1;
  if (ratios.size() >= kFewestCalls) {
    const auto lower_quartile = ratios.begin() + std::ssize(ratios) / 4;
    std::ranges::nth_element(ratios, lower_quartile);
    slowness = std::max(slowness, *lower_quartile);
  }
  for (const Source& source : run.sources) {
    const auto percent = parse_number(value_of(source.environment, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"));
    if (percent > 0) slowness = std::max(slowness, 100 / *percent);
  }
  return slowness;
}

// A table's rows that are cut, unknown or left out may be TF32 kernels, unless rounding explains them.
bool may_hide_tf32(const Run& run, std::span<const Observation> seen) {
  constexpr double kRoundingError = 0.005;
  double hidden = 0, in_fp32 = 0;
  for (const Source& source : run.sources) hidden += source.unlisted_ns;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    if (!run.ops[i].counts()) continue;
    const auto time = static_cast<double>(run.ops[i].estimated_time_ns().value_or(0));
    const bool is_single = is_single_precision(seen[i].input);
    if (seen[i].tensor_core == false) {
      in_fp32 += is_single ? time : 0;
    } else if (seen[i].input == DataType::unknown || (is_single && !seen[i].tensor_core)) {
      hidden += seen[i].name.origin == KernelOrigin::triton || seen[i].name.work == KernelWork::attention
                    ? 0
                    : time;
    }
  }
  return hidden > kRoundingError * in_fp32;
}

void note_settings(Context& context, const Source& source) {
  context.repeats |= source.sees_operators || (source.steps && source.steps->count > 1);
  context.emulates_fp32 |= value_of(source.environment, "CUBLAS_EMULATE_SINGLE_PRECISION") == "1";
  context.emulates_fp64 |= value_of(source.environment, "CUBLAS_EMULATE_DOUBLE_PRECISION") == "1";
  context.tf32_overridden |= value_of(source.environment, "NVIDIA_TF32_OVERRIDE") == "0";
  context.tf32_forced |= value_of(source.environment, "NVIDIA_TF32_OVERRIDE") == "1";
  const auto major = parse_integer(split(value_of(source.libraries, "cublas"), '.').front());
  const auto version = split(source.framework_version, '.');
  context.prefers_cudnn_attention |= source.framework == Framework::pytorch && version.size() > 1 &&
                                     std::pair(parse_integer(version[0]).value_or(0),
                                               parse_integer(version[1]).value_or(0)) >= std::pair(2L, 9L);
  context.cublas_before_11 |= major && *major > 0 && *major < 11;
}

void note_sizes(Context& context, const Op& op) {
  const auto* gemm = std::get_if<GemmShape>(&op.shape);
  if (gemm != nullptr && gemm->batch == 1 && !is_backward(op) && op.traffic.empty())
    context.layer_widths.insert({gemm->m, gemm->k});
  if (gemm != nullptr && !op.traffic.empty())
    context.runs_by_scores[work_of(op.shape).multiply_adds] += static_cast<double>(op.runs());
  const auto* product = context.attention.find(op);
  if (product != nullptr) context.runs_by_scores[scores_of(product->shape)] += static_cast<double>(op.runs());
  const auto* attention = product != nullptr ? &product->shape : std::get_if<AttentionShape>(&op.shape);
  if (attention != nullptr && attention->head_dim > 0) {
    context.head_sizes.emplace(attention->head_dim, product != nullptr ? attention->batch : attention->heads);
  }
}

}  // namespace

bool is_backward(const Op& op) {
  const auto backward_pass = [](const auto& shape) {
    if constexpr (requires { shape.pass; }) {
      return shape.pass != Pass::forward;
    } else {
      return false;
    }
  };
  // A transposed convolution's forward is a backward-data pass, so the recorded phase comes first.
  return op.phase == Phase::unknown ? std::visit(backward_pass, op.shape) : op.phase == Phase::backward;
}

bool is_convolution(const Op& op, const Observation& seen) {
  if (op.kind != OpKind::kernel) return op.kind == OpKind::conv || op.kind == OpKind::rnn;
  return seen.name.work == KernelWork::conv || seen.name.origin == KernelOrigin::cudnn ||
         (!op.scopes.empty() && op.scopes.front().starts_with("aten::") &&
          contains(op.scopes.front(), "cudnn"));
}

bool is_own_kernel(const Op& op, const Observation& seen) {
  const KernelOrigin origin = seen.name.origin;
  if (origin == KernelOrigin::triton || op.interface() == CallInterface::triton) return true;
  return op.kind == OpKind::kernel && origin != KernelOrigin::cublas && origin != KernelOrigin::cudnn &&
         origin != KernelOrigin::cutlass;
}

Context::Context(const Run& run, std::span<const Observation> seen) : attention(run.ops) {
  const TypeWork work = work_by_type(run, seen);
  mostly_half_precision = is_mostly_half(work);
  usual_type = static_cast<DataType>(std::ranges::max_element(work) - work.begin());
  for (std::size_t i = 0; i < run.devices.size(); ++i) hardware.push_back(hardware_of(run, i, seen));
  neighbours = Neighbours(run, hardware);
  loops = Loops(run);
  fp64_share = fp64_share_of(run, seen, hardware);
  usual_slowness = usual_slowness_of(run, seen, hardware);
  const bool is_table = std::ranges::count(run.sources, SourceKind::kernel_table, &Source::kind) > 0;
  tf32_may_be_hidden = is_table && may_hide_tf32(run, seen);
  loose_transposes = share_of_loose_transposes(run, seen);
  for (const Source& source : run.sources) note_settings(*this, source);
  for (std::size_t i = 0; i < seen.size(); ++i) {
    const Op& op = run.ops[i];
    if (!op.counts()) continue;
    note_sizes(*this, op);
    if (const Work sizes = neighbours.known() ? work_of(op.shape) : Work{}; sizes.multiply_adds > 0) {
      for (const double elements : {sizes.a, sizes.b})
        runs_by_operand[{seen[i].input, elements}] += static_cast<double>(op.runs());
    }
    if (op.kind == OpKind::kernel && seen[i].name.work == KernelWork::conv)
      loose_convolutions += op.launches();
    sizes_may_explain |=
        is_table && (seen[i].slow_alignment || seen[i].name.alignment_is_cut || is_convolution(op, seen[i]));
    names_layers |= !op.by_layer.empty();
    compiled |= op.by_inductor || seen[i].name.by_inductor;
    // Triton and fused attention choose TF32 by settings of their own.
    const bool own_setting = is_own_kernel(op, seen[i]) || op.kind == OpKind::attention ||
                             seen[i].name.work == KernelWork::attention;
    if (seen[i].tensor_core != true || !is_single_precision(seen[i].input) || own_setting) continue;
    // A GEMM kernel outside any call may belong to a convolution, but is far likelier not to.
    (is_convolution(op, seen[i]) ? tf32_seen_in_conv : tf32_seen_in_gemm) = true;
  }
}

}  // namespace tcwatch
