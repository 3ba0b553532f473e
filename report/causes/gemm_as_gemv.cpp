#include <algorithm>

#include "base/format.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/wasteful_form.hpp"

namespace tcwatch::causes {
namespace {

// The fix knows a product by the size that its forward pass sums over, which is a side of a weight's
// gradient.
Fix fold_batches(const Situation& s, std::string text) {
  const auto forward = [](const Facts& f) {
    return f.gemm() == nullptr || is_backward(f.op) ? 0 : f.gemm()->k;
  };
  std::string sizes = sizes_text(s, forward);
  if (const GemmShape* shape = s.facts.gemm(); sizes.empty() && shape != nullptr)
    sizes = formatted("{}, {}", shape->m, shape->n);
  return automatic(s, std::move(text), {"fold batches", formatted("fold_batches({})", sizes)});
}

struct GemmAsGemv final : Rule {
  static constexpr std::int64_t kFewestVectors = 8;

  constexpr GemmAsGemv() : Rule(CauseKind::slow_form, Topic::shapes) {}

  // A batch of pointers has no strides, and does not show what is shared.
  bool applies(const Facts& f) const override {
    const GemmShape* s = f.gemm();
    if (s == nullptr || s->batch < kFewestVectors || s->groups > 1) return false;
    const auto& stride = s->batch_stride;
    const bool shares_a =
        s->n == 1 && std::min(s->m, s->k) >= kFewestVectors && stride.a == 0 && stride.b != 0;
    const bool shares_b =
        s->m == 1 && std::min(s->n, s->k) >= kFewestVectors && stride.b == 0 && stride.a != 0;
    return shares_a || shares_b;
  }

  std::vector<Fault> faults(const Facts& /*f*/) const override { return one_fault(); }

  bool rules_out_tensor_cores(const Facts& /*f*/) const override { return true; }

  bool replaces(const Rule& other) const override { return other.kind != CauseKind::precision; }

  std::optional<Route> fixed(Route route, const Facts& f, const Fault& /*fault*/) const override {
    const GemmShape* s = f.gemm();
    if (s == nullptr) return std::nullopt;
    route.problem.shape = GemmShape{.m = std::max(s->m, s->n), .n = s->batch, .k = s->k};
    if (!has_cause_of_kind(f.op, CauseKind::precision)) route.allow_tensor_cores();
    return route;
  }

  Advice advise(const Situation& s) const override {
    const GemmShape shape = s.facts.gemm() != nullptr ? *s.facts.gemm() : GemmShape{};
    const bool framework = !s.under(Framework::none);
    return {
        formatted(
            "A batch of {} matrix-vector products all read the same matrix. They are one GEMM, which would "
            "read it once.",
            shape.batch),
        "making one GEMM of a batch of vectors",
        framework ? fold_batches(s,
                                 "Multiply the vectors, as one 2-D tensor, by the matrix itself, without "
                                 "expanding or broadcasting it.")
                  : Fix{"Make the vectors the columns of one matrix, and call GEMM once, without a batch.",
                        as_columns(s, shape)},
        kOtherRounding};
  }

  // Contiguous vectors already are the columns of a matrix, so only the arguments change.
  static std::optional<Snippet> as_columns(const Situation& s, const GemmShape& shape) {
    if (shape.n != 1 || shape.trans_b != Transpose::none || shape.order.b != MatrixOrder::column_major ||
        shape.batch_stride.b < shape.k) {
      return std::nullopt;
    }
    return library_code(s, "n = batch_count;\nldb = stride_b;\nldc = stride_c;\nbatch_count = 1;\n");
  }
};

struct UnfoldedBatch final : WastefulForm {
  static constexpr std::int64_t kFewestProducts = 8;
  static constexpr std::int64_t kRowsOfTile = 64;

  static bool shares_a(const GemmShape& s) { return s.batch_stride.a == 0 && s.batch_stride.b != 0; }
  static bool shares_b(const GemmShape& s) { return s.batch_stride.b == 0 && s.batch_stride.a != 0; }
  static std::int64_t rows_of(const GemmShape& s) { return shares_a(s) ? s.n : shares_b(s) ? s.m : s.k; }

  // The shared matrix's gradient is a batch of gradients, which are then added up.
  static double time_of_sums(const Facts& f) {
    return f.context.neighbours.time_on(work_of(f.op.shape).d,
                                        [](const auto& pass) { return pass.traffic->name == "aten::sum"; });
  }

  bool applies(const Facts& f) const override {
    const GemmShape* s = f.gemm();
    if (s == nullptr || s->batch < kFewestProducts || s->groups > 1 || rows_of(*s) >= kRowsOfTile ||
        f.is_hidden_product())
      return false;
    if (!shares_a(*s) && !shares_b(*s))
      return is_backward(f.op) && std::min(s->m, s->n) >= kRowsOfTile &&
             f.context.attention.find(f.op) == nullptr && time_of_sums(f) > 0;
    return rows_of(*s) > 1 && std::min(shares_a(*s) ? s->m : s->n, s->k) >= kFewestProducts;
  }

  void add_to_route(Route& route, const Facts& f) const override {
    const GemmShape* s = f.gemm();
    if (s != nullptr && !shares_a(*s) && !shares_b(*s))
      route.other_ns += time_of_sums(f) / static_cast<double>(f.op.runs());
  }

  void rewrite(Route& route, const Facts& f) const override {
    const GemmShape s = f.gemm() != nullptr ? *f.gemm() : GemmShape{};
    GemmShape folded{s.m, s.n, s.k};
    (shares_a(s) ? folded.n : shares_b(s) ? folded.m : folded.k) *= s.batch;
    route.problem.shape = folded;
    std::erase_if(route.misaligned, [&](const Misalignment& number) { return number.value == rows_of(s); });
    route.align({});
    const Work work = work_of(folded);
    route.add_pass(Motion::copy, shares_b(s) ? work.a : work.b, 2 * element_bytes(f.seen.input), f.hardware);
  }

  Advice advise(const Situation& s) const override {
    const GemmShape shape = s.facts.gemm() != nullptr ? *s.facts.gemm() : GemmShape{};
    return {
        formatted("A batch of {} products of {} rows each share one matrix. They are one GEMM, which "
                  "would read it once and fill its tiles.",
                  shape.batch, rows_of(shape)),
        "folding a batch into one GEMM",
        fold_batches(
            s,
            s.under(Framework::pytorch) && shares_b(shape)
                ? "For `matrix @ x`, write `F.linear(x.mT.contiguous(), matrix).mT`."
            : s.under(Framework::pytorch)
                ? "Call `.contiguous()` on the input, and do not expand the matrix. PyTorch does not fold a "
                  "transposed or sliced batch."
                : "Store the batch's rows as one matrix, and multiply that, without a batch."),
        kOtherRounding};
  }
};

}  // namespace

const Rule& unfolded_batch = UnfoldedBatch();
const Rule& gemm_as_gemv = GemmAsGemv();

}  // namespace tcwatch::causes
