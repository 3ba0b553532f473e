#include "report/facts/observation.hpp"

#include <algorithm>

#include "report/model/hardware.hpp"

namespace tcwatch {
namespace {

void weigh_evidence(Kernel& kernel, const KernelName& name) {
  const auto decide = [&](std::optional<bool> tensor_core, Evidence evidence) {
    kernel.tensor_core = tensor_core;
    kernel.evidence = evidence;
  };
  const auto counted = kernel.tensor_pipe ? tensor_pipe_says(*kernel.tensor_pipe) : std::nullopt;
  if (kernel.code && !(kernel.code->tensor_core() && counted == false)) {
    decide(kernel.code->tensor_core(), Evidence::machine_code);
  } else if (counted) {
    decide(counted, Evidence::counters);
  } else if (name.role == KernelRole::helper || name.role == KernelRole::other) {
    decide(name.tensor_core.value_or(false), Evidence::kernel_name);
  } else {
    decide(name.tensor_core, Evidence::kernel_name);
  }
}

void judge_kernel(Kernel& kernel, const KernelName& name, bool in_call) {
  weigh_evidence(kernel, name);
  kernel.role = kernel.tensor_core == true ? KernelRole::matrix : name.role;
  if (!in_call || kernel.role != KernelRole::other) return;
  // Inside a matrix call, a name that no family claims may be the multiplication itself.
  kernel.role = name.origin == KernelOrigin::unknown ? KernelRole::unknown : KernelRole::helper;
  if (kernel.role == KernelRole::unknown && kernel.evidence == Evidence::kernel_name)
    kernel.tensor_core.reset();
}

const Kernel* deciding_kernel(const Op& op) {
  const auto weight = [](const Kernel& k) {
    return std::tuple(k.tensor_core == true, k.role == KernelRole::matrix, k.role != KernelRole::helper,
                      k.time_ns, k.launches);
  };
  const auto main = std::ranges::max_element(op.kernels, {}, weight);
  return main == op.kernels.end() ? nullptr : &*main;
}

// Too brief to have done the operation's multiplying.
bool is_aside(const Kernel& kernel, const Op& op) {
  const auto time = kernel.estimated_time_ns();
  return time && static_cast<double>(*time) < kNotableShare * static_cast<double>(*op.estimated_time_ns());
}

// One Tensor Core kernel is enough for yes. No needs every kernel that may have multiplied, and is only as
// strong as the weakest of them.
void combine_kernels(Observation& seen, const Op& op) {
  const auto on_tensor_cores = [](const Kernel& kernel) { return kernel.tensor_core == true; };
  if (std::ranges::any_of(op.kernels, on_tensor_cores)) {
    seen.tensor_core = true;
    for (const Kernel& kernel : op.kernels) {
      if (on_tensor_cores(kernel)) seen.evidence = std::min(seen.evidence, kernel.evidence);
    }
    return;
  }
  std::optional<Evidence> weakest;
  for (const Kernel& kernel : op.kernels) {
    if (kernel.role == KernelRole::helper && op.kind != OpKind::kernel) continue;
    if (!kernel.tensor_core && is_aside(kernel, op)) continue;
    if (!kernel.tensor_core) return;
    weakest = std::max(weakest.value_or(kernel.evidence), kernel.evidence);
  }
  if (!weakest) return;
  seen.tensor_core = false;
  seen.evidence = *weakest;
}

bool is_slow_variant(const KernelName& name, DataType input) {
  // Hopper's and later kernels take only aligned data, and FP64 kernels are all written for single elements.
  if (name.alignment == 0 || name.generation >= 90 || is_double_precision(input)) return false;
  const double bytes = input == DataType::unknown ? 4 : element_bytes(input);
  return name.alignment * bytes < kFullAlignment;
}

bool shows_matrix_work(const Kernel& kernel) {
  // cuDNN's transposes are part of a convolution, even where nothing says of which.
  if (kernel.role == KernelRole::matrix || kernel.parsed.work == KernelWork::layout_conversion) return true;
  if (kernel.role == KernelRole::helper) return false;
  return kernel.code ? kernel.code->multiply_loop : kernel.role == KernelRole::unknown;
}

}  // namespace

void judge_kernels(Op& op) {
  for (Kernel& kernel : op.kernels) judge_kernel(kernel, kernel.parsed, op.kind != OpKind::kernel);
}

Nanoseconds conversion_time(const Op& op) {
  Nanoseconds total = 0;
  for (const Kernel& kernel : op.kernels) {
    if (kernel.parsed.work == KernelWork::layout_conversion) total += kernel.estimated_time_ns().value_or(0);
  }
  return total;
}

Observation observe(const Op& op) {
  const bool in_call = op.kind != OpKind::kernel;
  Observation seen;
  for (const Kernel& kernel : op.kernels) {
    const KernelName& name = kernel.parsed;
    seen.converts_layout |=
        (op.kind == OpKind::conv || !in_call) && name.work == KernelWork::layout_conversion;
    seen.unfolds_input |=
        in_call && name.work == KernelWork::unfolding && name.origin == KernelOrigin::pytorch;
  }
  if (const auto time = op.estimated_time_ns()) {
    seen.converts_layout &=
        static_cast<double>(conversion_time(op)) > kNotableShare * static_cast<double>(*time);
  }

  combine_kernels(seen, op);
  if (op.library_tensor_core && seen.evidence > Evidence::library) {
    seen.tensor_core = op.library_tensor_core;
    seen.evidence = Evidence::library;
  }

  const Kernel* main = deciding_kernel(op);
  if (main != nullptr && (!in_call || main->role != KernelRole::helper)) {
    seen.name = main->parsed;
    seen.code = main->code;
    seen.matrix_work = in_call || shows_matrix_work(*main);
  }
  seen.input = op.dtype.a != DataType::unknown ? op.dtype.a : seen.name.input;
  // Whatever the storage type, a scalar multiply loop computes in FP32.
  if (seen.input == DataType::unknown && !in_call && seen.code && seen.code->multiply_loop &&
      seen.tensor_core == false) {
    seen.input = DataType::fp32;
  }
  seen.slow_alignment = seen.tensor_core == true && is_slow_variant(seen.name, seen.input);
  return seen;
}

}  // namespace tcwatch
