#include <algorithm>

#include "base/format.hpp"
#include "report/causes/wasteful_form.hpp"

namespace tcwatch::causes {
namespace {

struct TinyBatchedProducts final : WastefulForm {
  static constexpr std::int64_t kFewestProducts = 1 << 14;
  static constexpr std::int64_t kMostResults = 16, kMostTerms = 8;

  static bool is_dot_product(const GemmShape& s) { return s.m == 1 && s.n == 1; }

  bool applies(const Facts& f) const override {
    const GemmShape* s = f.gemm();
    if (s == nullptr || s->batch < kFewestProducts || std::max(s->m, s->n) > kMostResults) return false;
    return is_dot_product(*s) || (s->m * s->n <= kMostResults && s->k <= kMostTerms);
  }

  // For each term, a product of two slices, and a sum.
  void rewrite(Route& route, const Facts& f) const override {
    const GemmShape s = f.gemm() != nullptr ? *f.gemm() : GemmShape{};
    const Work work = work_of(s);
    const double bytes = element_bytes(f.seen.input);
    route.own_ns = 0;
    if (is_dot_product(s)) {
      route.add_pass(Motion::elementwise, work.a, 3 * bytes, f.hardware);
      route.add_pass(Motion::reduction, work.a, bytes, f.hardware);
      return;
    }
    for (std::int64_t term = 0; term < std::min(s.k, kMostTerms); ++term) {
      route.add_pass(Motion::strided, work.d, 2 * bytes, f.hardware);
      if (term > 0) route.add_pass(Motion::elementwise, work.d, 3 * bytes, f.hardware);
    }
  }

  Advice advise(const Situation& s) const override {
    const GemmShape shape = s.facts.gemm() != nullptr ? *s.facts.gemm() : GemmShape{};
    return {
        formatted("Each of {} products has only {} multiply-adds, and takes a whole tile of a GEMM kernel.",
                  shape.batch, shape.m * shape.n * shape.k),
        "element-wise code for tiny products",
        {s.under(Framework::pytorch)
             ? "Multiply and sum, or write out the terms, as in `a[..., :1] * b[..., :1, :] + a[..., 1:] * "
               "b[..., 1:, :]`, or let "
               "`torch.compile` fuse a broadcast and a sum."
             : "Compute them in one element-wise kernel, with a product for each thread."},
        "In half precision, each term is rounded before the sum."};
  }
};

}  // namespace

const Rule& tiny_batched_products = TinyBatchedProducts();

}  // namespace tcwatch::causes
