#include <algorithm>

#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct TooSmall final : Excuse {
  static constexpr double kTinyFlops = 2.0 * 128 * 128 * 128;
  static constexpr double kLargeBatchFlops = 1e8;
  static constexpr std::int64_t kNarrowestTile = 8;
  static constexpr std::int64_t kLongSum = 1 << 15;
  static constexpr Nanoseconds kLaunchBoundNs = 4000;

  bool applies(const Facts& f) const override {
    // A convolution that the framework broke into small GEMMs is not excused by their size.
    if (framework_fallback.applies(f)) return false;
    if (is_narrow(f)) return true;
    if (const auto flops = f.op.flops_per_call()) return *flops < kTinyFlops;
    const auto time = f.op.gpu_time_ns();
    std::uint64_t timed = 0;
    for (const Kernel& kernel : f.op.kernels) timed = std::max(timed, kernel.timed_launches);
    return time && timed > 0 && static_cast<std::uint64_t>(*time) / timed < kLaunchBoundNs;
  }

  bool depends_on_form() const override { return true; }

  std::string_view real_limit() const override {
    return "products too small or narrow for Tensor Cores: launches and memory bound them, and batching is "
           "the "
           "lever";
  }

  // A narrow matrix leaves most of a tile empty, which only a large batch of them makes up for.
  static bool is_narrow(const Facts& f) {
    const GemmShape* s = f.gemm();
    if (s == nullptr || f.is_matrix_vector()) return false;
    // Over a long sum, the kernels for misaligned data cost far more than the empty tiles do.
    if (s->k >= kLongSum &&
        std::ranges::count(f.misaligned, std::min(s->m, s->n), &Misalignment::value) > 0 &&
        is_half_precision(f.seen.input))
      return false;
    const bool large_batch = s->batch > 1 && f.op.flops_per_call() >= kLargeBatchFlops;
    return s->k < kNarrowestTile || (std::min(s->m, s->n) < kNarrowestTile && !large_batch);
  }
};

}  // namespace

const Rule& too_small = TooSmall();

}  // namespace tcwatch::causes
