#include "report/causes/advice/misalignment.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/model/identity.hpp"

namespace tcwatch::causes {
namespace {

constexpr std::size_t kValuesListed = 4;

// The forward pass's row count is another of the sizes in a weight's gradient.
bool is_row_count_of_forward(const Misalignment& number, const Facts& f) {
  return f.gemm() != nullptr && std::ranges::any_of(f.op.call_sites, &CallSite::via_forward) &&
         number.cause == Cause::unaligned_dimension && !f.context.layer_widths.empty() &&
         !f.context.layer_widths.contains(number.value);
}

// Its k counts the rows, and its m and n are the layer's widths.
bool is_weight_gradient(const Facts& f) {
  return f.op.phase == Phase::backward && f.gemm()->trans_a == Transpose::none &&
         f.gemm()->trans_b == Transpose::transpose;
}

// A layer's width is fixed. Sequence lengths, row counts and strides change from batch to batch.
bool follows_data(const Misalignment& number, const Facts& f) {
  return number.cause == Cause::unaligned_leading_dimension || number.name == Dimension::positions ||
         (f.gemm() != nullptr &&
          (f.gemm()->batch > 1 || (number.name == Dimension::n && !is_weight_gradient(f))));
}

}  // namespace

std::vector<Misalignment> Misaligned::numbers_of(const Facts& f) const {
  std::vector<Misalignment> numbers = f.misaligned;
  std::erase_if(numbers, [this](const Misalignment& number) { return number.cause != cause_; });
  return numbers;
}

std::vector<Fault> Misaligned::faults(const Facts& f) const {
  std::vector<Fault> found;
  for (const Misalignment& number : numbers_of(f)) {
    const std::string subject = std::to_string(number.value);
    auto fault = std::ranges::find(found, subject, &Fault::subject);
    if (fault == found.end()) fault = found.insert(fault, {.subject = subject, .follows_data = true});
    fault->numbers.push_back(number);
    fault->follows_data &= follows_data(number, f) || is_row_count_of_forward(number, f);
    if (!f.op.former_ids.empty()) fault->former_ids = {id_of(cause_, kUnrecordedSize)};
  }
  return found.empty() ? one_fault(kUnrecordedSize) : found;
}

// cuDNN pads what it needs, and the libraries' names say when a kernel is a slow variant.
bool Misaligned::stands_on_tensor_cores(const Facts& f) const {
  const bool name_would_say = f.seen.name.alignment != 0 || f.seen.name.origin != KernelOrigin::unknown;
  return f.seen.slow_alignment || (f.op.kind == OpKind::gemm && !name_would_say);
}

bool Misaligned::rules_out_tensor_cores(const Facts& f) const {
  if (f.context.cublas_before_11 && f.op.kind == OpKind::gemm) return !f.misaligned.empty();
  return f.seen.input == DataType::int8 &&
         std::ranges::any_of(f.misaligned, [](const Misalignment& number) { return number.bytes < 4; });
}

bool Misaligned::has_unexplained_slow_kernel(const Facts& f) {
  return f.seen.slow_alignment && f.misaligned.empty() && !f.has_few_channels();
}

Route Misaligned::aligned(Route route, const Facts& f, const Fault& fault) {
  route.align(fault.numbers);
  const bool was_the_obstacle = route.misaligned.empty() && route.problem.units == timing::Units::cuda_cores;
  if (was_the_obstacle && !has_cause_of_kind(f.op, CauseKind::precision)) route.allow_tensor_cores();
  return route;
}

std::string_view Misaligned::consequence(const Situation& s) {
  const auto slowed = [](const Symptom& symptom) { return symptom.facts->op.verdict() == Verdict::degraded; };
  if (std::ranges::all_of(s.root.symptoms, slowed)) return "which forces a slow Tensor Core kernel";
  if (std::ranges::none_of(s.root.symptoms, slowed)) return "which rules out the fast Tensor Core kernels";
  return "so some operations miss Tensor Cores and others get a slow kernel";
}

std::string Misaligned::values_of(const Situation& s) {
  std::set<std::int64_t> seen;
  std::vector<std::string> values;
  for (const Symptom& symptom : s.root.symptoms) {
    for (const Misalignment& number : symptom.fault.numbers) {
      if (seen.insert(number.value).second) values.push_back(std::to_string(number.value));
    }
  }
  return first_few(values, kValuesListed);
}

Advice Misaligned::unrecorded_size(const Situation& s) {
  return {
      "The library used its slow kernels for misaligned data. The sizes were not recorded: the cause is "
      "usually a dimension that is not a multiple of 16 bytes, else a stride or a pointer.",
      "aligning a size",
      {formatted("{}. Then pad the odd size to a multiple of 8.", record_sizes(s))},
      "Padding a layer changes its weight's shape, so checkpoints need the same padding."};
}

}  // namespace tcwatch::causes
