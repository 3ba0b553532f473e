#include "report/causes/advice/fused_attention.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/causes/advice/padding.hpp"
#include "report/causes/advice/snippet.hpp"

namespace tcwatch::causes {
namespace {

std::optional<AttentionShape> attention_of(const Facts& f) {
  if (const auto* product = f.context.attention.find(f.op)) return product->shape;
  const GemmShape* s = f.gemm();
  if (s == nullptr) return std::nullopt;
  // Its partner was not seen, and the head is usually the shortest side.
  std::array sizes{s->m, s->n, s->k};
  std::ranges::sort(sizes);
  return AttentionShape{s->batch, 1, sizes[2], sizes[1], sizes[0]};
}

}  // namespace

void add_softmax(Route& route, const Facts& f, double forward_passes) {
  const auto s = attention_of(f);
  if (!s) return;
  const double scores = scores_of(*s);
  const auto runs = f.context.runs_by_scores.find(scores);
  const Neighbours& around = f.context.neighbours;
  const double seen =
      around.time_on(scores, [&](const auto& pass) { return pass.traffic->row == s->seq_kv; });
  if (seen > 0 && runs != f.context.runs_by_scores.end()) {
    // A fused kernel also takes queries, keys and values as they lie, and needs no copy of them.
    const auto copies = [&](std::int64_t length) {
      return around.time_on(scores_of({s->batch, 1, length, s->head_dim}), [&](const auto& pass) {
        return pass.motion == Motion::copy || (f.op.math_attention && pass.motion == Motion::cast);
      });
    };
    route.other_ns +=
        (seen + copies(s->seq_q) + (s->seq_kv != s->seq_q ? copies(s->seq_kv) : 0)) / runs->second;
    return;
  }
  // Forward, two products share the passes. Backward, four share about three.
  route.add_pass(Motion::softmax, scores * (is_backward(f.op) ? 0.75 : forward_passes / 2),
                 2 * element_bytes(f.seen.input), f.hardware);
}

std::optional<Route> fused(const Facts& f, DataType type) {
  auto shape = attention_of(f);
  if (!shape) return std::nullopt;
  const bool backward = is_backward(f.op);
  shape->pass = backward ? Pass::backward : Pass::forward;
  const bool pads = shape->head_dim % 8 != 0;
  shape->head_dim = rounded_up(shape->head_dim, 8);
  // PyTorch's own fused kernels were written for Ampere.
  const bool by_cudnn = f.context.prefers_cudnn_attention && is_half_precision(type);
  Route route{.problem = {.shape = *shape,
                          .input = type,
                          .units = timing::Units::tensor_cores,
                          .older_kernel = !by_cudnn},
              .part = backward ? 0.25 : 0.5};
  const Work work = work_of(*shape);
  if (pads) route.add_pass(Motion::copy, (work.a + work.b) * route.part, 2 * element_bytes(type), f.hardware);
  return route;
}

DataType fused_type(DataType given, const Facts& f) {
  if (is_double_precision(given)) return DataType::fp32;
  return given == DataType::bf16 && !f.hardware.tensor_cores_take(given) ? DataType::fp16 : given;
}

Fix fuse_attention(const Situation& s, std::string text, const FusedCall& call) {
  std::vector<std::string> arguments;
  if (call.head > 0) arguments.push_back(formatted("head={}", call.head));
  if (!call.first.empty()) arguments.push_back(formatted("first=\"{}\"", call.first));
  if (call.cast) arguments.push_back(formatted("dtype={}", torch_dtype(*call.cast)));
  if (call.repeats_heads) arguments.emplace_back("repeat_heads=True");
  return automatic(s, std::move(text),
                   {call.head % 8 != 0 ? formatted("pad head size {}", call.head) : "attention back end",
                    formatted("fuse_attention({})", join(arguments, ", ")),
                    call.cast ? Precision::half : Precision::same});
}

Fix use_fused_kernel(const Situation& s) {
  const bool has_cudnn_attention = s.facts.hardware.capability >= 80;
  if (s.under(Framework::jax) && has_cudnn_attention) {
    return {"Call `jax.nn.dot_product_attention(..., implementation=\"cudnn\")` on bfloat16 or float16."};
  }
  return {formatted("Use a fused attention kernel{}, in half precision.",
                    has_cudnn_attention ? ", such as cuDNN's" : "")};
}

}  // namespace tcwatch::causes
