#include "report/model/steps.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"

namespace tcwatch {
namespace {

// Other kernels also serve to set a job up, or to log it.
bool is_part_of_model(const Op& op, bool has_loop) {
  if (op.kind != OpKind::kernel) return true;
  const KernelName& name = op.kernels.front().parsed;
  return name.role == KernelRole::matrix || name.motion == Motion::gather || name.motion == Motion::norm ||
         name.work == KernelWork::softmax || (has_loop && name.motion == Motion::concat);
}

}  // namespace

std::uint64_t repeats_of(std::span<const Op> ops) {
  std::uint64_t repeats = 0;
  bool outside_blocks = false;
  // Its products repeat within a step, and what joins their results does not.
  const bool has_loop = std::ranges::any_of(ops, &Op::independent);
  for (const Op& op : ops) {
    if (!op.counts() || (op.kind == OpKind::kernel && op.kernels.empty()) || !is_part_of_model(op, has_loop))
      continue;
    if (op.kind == OpKind::kernel && op.tally().estimated_launches > 0) continue;
    // Layers of one shape share an operation.
    const std::uint64_t layers = std::max<std::uint64_t>(op.layers.size(), 1);
    repeats = std::gcd(repeats,
                       op.runs() % layers == 0 && op.kind != OpKind::kernel ? op.runs() / layers : op.runs());
    outside_blocks |= op.layers.empty() ||
                      !std::ranges::all_of(op.layers, [](auto& layer) { return contains(layer, "*"); });
  }
  return outside_blocks ? repeats : 0;
}

}  // namespace tcwatch
