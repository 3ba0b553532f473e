#include <algorithm>

#include "base/format.hpp"
#include "report/causes/wasteful_form.hpp"

namespace tcwatch::causes {
namespace {

struct ManySmallProducts final : WastefulForm {
  static constexpr double kLargestBatch = 64;

  bool applies(const Facts& f) const override { return f.context.loops.find(f.op) != nullptr; }

  bool is_only_advice(const Facts& f) const override {
    return applies(f) && !f.context.loops.find(f.op)->independent;
  }

  // A grouped product takes the same alignment.
  bool replaces(const Rule& /*other*/) const override { return false; }

  void rewrite(Route& route, const Facts& f) const override {
    auto* shape = std::get_if<GemmShape>(&route.problem.shape);
    if (shape == nullptr || !applies(f)) return;
    const auto together =
        static_cast<std::int64_t>(std::min(f.context.loops.find(f.op)->runs_of_step, kLargestBatch));
    shape->batch = std::min(shape->batch, std::int64_t{1} << 40) * together;
    shape->batch_stride = {};
    route.part /= static_cast<double>(together);
  }

  Advice advise(const Situation& s) const override {
    const bool unsure = is_only_advice(s.facts);
    std::string fix = "Make one batched call of them, or a grouped one if their sizes differ.";
    if (s.under(Framework::pytorch)) {
      fix = s.uses("transformers.models") && in_experts(s.facts.op)
                ? "Load the model with `experts_implementation=\"grouped_mm\"`."
                : "Stack matrices of one size and call `torch.bmm`. If their rows "
                  "differ, as experts' do, call `torch._grouped_mm`.";
    }
    return {formatted("A loop makes many small products, and each pays for a launch and leaves most of the "
                      "GPU idle. {}",
                      unsure ? "Whether they need each other's results was not seen; a dry run tells."
                             : "None needs another's result."),
            "batching a loop of small products",
            {fix},
            kOtherRounding};
  }
};

}  // namespace

const Rule& many_small_products = ManySmallProducts();

}  // namespace tcwatch::causes
