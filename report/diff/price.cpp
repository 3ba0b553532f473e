#include "report/diff/price.hpp"

#include "base/format.hpp"
#include "report/facts/alignment.hpp"
#include "report/timing/timing.hpp"

namespace tcwatch::diff {

std::optional<timing::Problem> request_of(const Op& op) {
  const bool single = is_single_precision(op.dtype.a);
  if (op.pooled || !op.flops_per_call() || (single && op.verdict() == Verdict::unknown)) return std::nullopt;
  timing::Problem request{op.shape, op.dtype.a, op.dtype.d};
  if (single && !op.on_tensor_cores() && op.kind != OpKind::attention)
    request.units = timing::Units::cuda_cores;
  for (const Misalignment& number : misalignments(op, op.dtype.a, Verdict::unknown))
    request.alignment = std::min(request.alignment, number.bytes);
  return request;
}

std::optional<double> price_of(const std::optional<timing::Problem>& request, const Hardware& hardware) {
  const auto time = request ? timing::predict(*request, hardware) : std::nullopt;
  return time ? std::optional(time->typical) : std::nullopt;
}

std::string request_text(const timing::Problem& request) {
  const bool tf32 = request.input == DataType::fp32 && request.units != timing::Units::cuda_cores;
  return formatted("{}{}", request.alignment < kFullAlignment ? "misaligned " : "",
                   tf32 ? "tf32" : name_of(request.input));
}

Hardware hardware_for_prices(const Run& run) {
  const Hardware own(run.devices.empty() ? Device() : run.devices.front());
  return timing::memory_pass(Motion::copy, 1, 1, own)
             ? own
             : Hardware(Device{std::string(gpus::gpu_named("a100").name)});
}

}  // namespace tcwatch::diff
