#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/causes/advice/fused_attention.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/wasteful_form.hpp"
#include "report/model/describe.hpp"
#include "report/timing/machine.hpp"

namespace tcwatch::causes {
namespace {

struct SlowAttentionKernel final : WastefulForm {
  using enum timing::AttentionKernel;
  static constexpr std::int64_t kLargestHead = 256;
  static constexpr double kShortestUnsizedNs = 200'000;  // so that math bounds it

  constexpr SlowAttentionKernel() : WastefulForm(Topic::build) {}

  static timing::AttentionKernel fastest(const Facts& f) {
    return timing::family_of(f.hardware.capability) == timing::Family::hopper ? cudnn : flash2;
  }

  bool applies(const Facts& f) const override {
    const timing::AttentionKernel kernel = attention_kernel_of(f);
    if (kernel == usual || kernel == cudnn || kernel == fastest(f) || f.hardware.capability < 80 ||
        !is_half_precision(f.seen.input))
      return false;
    if (kernel == memory_efficient && f.op.mask != AttentionMask::none &&
        f.op.mask != AttentionMask::hides_nothing)
      return false;
    const auto* s = std::get_if<AttentionShape>(&f.op.shape);
    if (s != nullptr && f.op.flops_per_call())
      return std::max(s->head_dim, s->value_dim) <= kLargestHead && (!s->causal || s->seq_q == s->seq_kv);
    // The split kernel serves decoding, which memory bounds.
    return f.op.time_per_run_ns() >= kShortestUnsizedNs && !contains(main_kernel_name(f.op), "splitkv");
  }

  void rewrite(Route& route, const Facts& f) const override {
    route.problem.attention_kernel = fastest(f);
    route.problem.older_kernel = fastest(f) != cudnn;
    // FlashAttention wants one head size.
    if (auto* s = std::get_if<AttentionShape>(&route.problem.shape); s != nullptr && fastest(f) == flash2)
      s->head_dim = std::max(s->head_dim, std::exchange(s->value_dim, 0));
  }

  Advice advise(const Situation& s) const override {
    const Facts& f = s.facts;
    const auto* shape = std::get_if<AttentionShape>(&f.op.shape);
    const bool to_cudnn = fastest(f) == cudnn;
    Advice advice{formatted("Attention runs on {}, and this GPU has a faster one in {}.",
                            attention_kernel_of(f) == flash2 ? "FlashAttention 2's kernel"
                                                             : "the memory-efficient kernel",
                            to_cudnn ? "cuDNN" : "FlashAttention"),
                  "a faster attention kernel",
                  {},
                  kOtherRounding};
    if (f.op.mask == AttentionMask::hides_nothing) {
      advice.message += " Its mask hides nothing, and rules FlashAttention out.";
      advice.fix = automatic(s,
                             s.under(Framework::pytorch) ? "Pass `attn_mask=None` where the mask is all true."
                                                         : "Pass no mask where it is all true.",
                             {"drop idle masks", "drop_idle_masks()"});
      advice.risk = "Batches with padding still need their mask.";
    } else if (!s.under(Framework::pytorch)) {
      advice.fix.text =
          to_cudnn ? "Use cuDNN's fused attention, or FlashAttention 3 or later." : "Use FlashAttention 2.";
    } else if (to_cudnn && !f.op.flops_per_call() && !contains(main_kernel_name(f.op), "pytorch_flash")) {
      advice.fix.text = "Install FlashAttention 3 or later in place of the `flash_attn` package's version 2.";
      return advice;
    } else if (!to_cudnn && shape != nullptr && shape->value_dim != 0) {
      advice.message += " That needs one head size for queries, keys and values.";
      advice.fix.text =
          "Pad the narrower heads with zeros, pass the original `scale`, and cut the result back.";
    } else {
      advice.fix.text = formatted(
          "Call `scaled_dot_product_attention` with `SDPBackend.{}_ATTENTION` first in `sdpa_kernel([...], "
          "set_priority=True)`, and a head size that is a multiple of 8.",
          to_cudnn ? "CUDNN" : "FLASH");
    }
    if (!advice.fix.remedy)
      advice.fix =
          fuse_attention(s, advice.fix.text, {.first = to_cudnn ? "CUDNN_ATTENTION" : "FLASH_ATTENTION"});
    return advice;
  }
};

}  // namespace

const Rule& slow_attention_kernel = SlowAttentionKernel();

}  // namespace tcwatch::causes
