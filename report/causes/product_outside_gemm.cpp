#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/wasteful_form.hpp"
#include "report/timing/timing.hpp"

namespace tcwatch::causes {
namespace {

struct ProductOutsideGemm final : WastefulForm {
  bool applies(const Facts& f) const override { return f.is_hidden_product(); }

  static bool is_distance_kernel(const Facts& f) {
    return !f.op.kernels.empty() && f.op.kernels.front().parsed.measures_distances;
  }

  void add_to_route(Route& route, const Facts& f) const override {
    const double elements = work_of(f.op.shape).multiply_adds;
    const auto own = timing::predict_traffic(f.op, f.hardware);
    const auto runs = f.context.runs_by_scores.find(elements);
    if (!own || runs == f.context.runs_by_scores.end() || f.op.runs() == 0) return;
    route.own_ns = own->typical / static_cast<double>(f.op.runs());
    if (is_distance_kernel(f)) return;
    // Each launch may take only a part of a huge tensor.
    route.other_ns += f.context.neighbours.time_on(f.op.traffic.front().elements,
                                                   [](const auto& /*any pass*/) { return true; }) /
                      runs->second;
  }

  // Its operands are copied into order. Distances also need norms, a clamp and a root.
  void rewrite(Route& route, const Facts& f) const override {
    const Work work = work_of(f.op.shape);
    const double bytes = 2 * element_bytes(f.seen.input);
    route.add_pass(Motion::copy, work.a + work.b, bytes, f.hardware);
    if (f.op.api != "aten::mul") route.add_pass(Motion::elementwise, 2 * work.d, bytes, f.hardware);
  }

  Advice advise(const Situation& s) const override {
    const std::string_view api = s.facts.op.api;
    constexpr const char* kAction = "computing a product as a GEMM";
    constexpr const char* kCancels = "Distances near zero lose digits, since a GEMM subtracts large sums.";
    if (is_distance_kernel(s.facts)) {
      return {
          "Euclidean distances are computed pair by pair on CUDA cores, where one GEMM would give them all.",
          kAction,
          {"Call `torch.cdist` with `compute_mode=\"use_mm_for_euclid_dist\"`."},
          kCancels};
    }
    std::string message = formatted(
        "A matrix product is computed as a broadcast and a sum, so {:.0f} MB of terms go to memory and back.",
        work_of(s.facts.op.shape).multiply_adds * element_bytes(s.facts.seen.input) / 1e6);
    if (api == "aten::sub" || api == "aten::mse_loss")
      return {message,
              kAction,
              {"Call `torch.cdist` on the two sets of points, without broadcasting them."},
              kCancels};
    if (api == "aten::div") {
      return {message,
              kAction,
              {"In place of `cosine_similarity` on broadcast inputs, write `F.normalize(a, dim=-1) @ "
               "F.normalize(b, dim=-1).mT`."},
              kOtherRounding};
    }
    if (const std::string install = missing_kernels(s); !install.empty())
      return {message, kAction, {install.substr(1)}, kOtherRounding};
    return {message,
            kAction,
            {s.under(Framework::pytorch) ? "Write it with `torch.einsum` or `@`."
                                         : "Write it as a matrix product."},
            kOtherRounding};
  }
};

}  // namespace

const Rule& product_outside_gemm = ProductOutsideGemm();

}  // namespace tcwatch::causes
