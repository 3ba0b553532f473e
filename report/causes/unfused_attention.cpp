#include <algorithm>

#include "base/format.hpp"
#include "report/causes/advice/fused_attention.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/advice/source.hpp"
#include "report/causes/rule.hpp"
#include "report/model/identity.hpp"

namespace tcwatch::causes {
namespace {

struct UnfusedAttention final : Rule {
  constexpr UnfusedAttention() : Rule(CauseKind::slow_form, Topic::build) {}

  bool applies(const Facts& f) const override {
    const auto* product = f.context.attention.find(f.op);
    return product != nullptr && product->around_softmax && element_bytes(f.seen.input) >= 2 &&
           element_bytes(f.seen.input) <= 4 && !attention_math_backend.applies(f);
  }

  std::vector<Fault> faults(const Facts& /*f*/) const override { return one_fault(); }

  // TF32 would help these products too, if they stay as they are.
  bool replaces(const Rule& other) const override { return other.kind != CauseKind::precision; }

  void add_to_route(Route& route, const Facts& f) const override { add_softmax(route, f); }

  // In FP32 the fused kernel can be the slower. The products then stay, and their other fixes count.
  std::optional<Route> fixed(Route route, const Facts& f, const Fault& /*fault*/) const override {
    const DataType type =
        fused_type(is_half_precision(route.problem.input) ? route.problem.input : f.seen.input, f);
    auto after = fused(f, type);
    if (type != DataType::fp32 || !after) return after;
    const auto before = route_of(f);
    return !before || may_pay(*before, *after, f.hardware) ? after : route;
  }

  Advice advise(const Situation& s) const override {
    const auto* product = s.facts.context.attention.find(s.facts.op);
    const std::string scores =
        product == nullptr ? "" : formatted(" {} x {}", product->shape.seq_q, product->shape.seq_kv);
    return {
        formatted(
            "Attention is written as two products around a softmax, so each head's{} scores go to memory and "
            "back. A fused kernel keeps them on the chip, at any sequence length.",
            scores),
        "fusing attention", fix_of(s),
        std::string(kFusedAttentionRisk) + " They do not return the attention weights."};
  }

  static bool in_multihead_attention(const Op& op) {
    return std::ranges::count(op.by_layer, "MultiheadAttention", &LayerShare::type) > 0;
  }

  static Fix fix_of(const Situation& s) {
    if (!s.under(Framework::pytorch)) return use_fused_kernel(s);
    if (in_multihead_attention(s.facts.op)) {
      return {"Pass `need_weights=False` to `nn.MultiheadAttention`.",
              pytorch_code(s, Placement::line, "y, _ = attention(q, k, v, need_weights=False)\n")};
    }
    if (s.uses("transformers.models")) {
      return {"Load the model with `attn_implementation=\"sdpa\"`, and without `output_attentions=True`.",
              pytorch_code(s, Placement::model, body_of("use_sdpa_in_transformers"))};
    }
    if (s.uses("timm")) {
      return {
          "Call `timm.layers.set_fused_attn(True, experimental=True)` before the model is made. Not every "
          "model of timm has a fused path.",
          pytorch_code(s, Placement::start,
                       "import timm\ntimm.layers.set_fused_attn(True, experimental=True)\n")};
    }
    if (s.uses("diffusers")) {
      return {"Give the attention layers the processor `AttnProcessor2_0`, and turn attention slicing off.",
              pytorch_code(s, Placement::model, body_of("use_sdpa_in_diffusers"))};
    }
    const auto* product = s.facts.context.attention.find(s.facts.op);
    FusedCall call{.head = product != nullptr ? product->shape.head_dim : 0};
    if (const DataType type = fused_type(s.facts.seen.input, s.facts); type != s.facts.seen.input)
      call.cast = type;
    // An odd head or type would send the plain call to the math back end.
    const std::string before =
        call.cast || call.head % 8 != 0 ? fuse_attention(s, "", call).snippet->code : "";
    return {
        formatted(
            "Call `scaled_dot_product_attention` on [batch, heads, sequence, head size], with any bias as "
            "its mask. It divides by the root of the head size, unless given a `scale`.{}",
            s.layers.empty() ? " For `nn.MultiheadAttention`, pass `need_weights=False`." : ""),
        pytorch_code(
            s, Placement::line,
            before + "y = torch.nn.functional.scaled_dot_product_attention(q, k, v, attn_mask=mask)\n")};
  }
};

}  // namespace

const Rule& unfused_attention = UnfusedAttention();

}  // namespace tcwatch::causes
