#include <algorithm>
#include "base/format.hpp"
#include "report/causes/advice/fused_attention.hpp"
#include "report/causes/advice/padding.hpp"
#include "report/causes/advice/precision.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/rule.hpp"
#include "report/model/describe.hpp"

namespace tcwatch::causes {
namespace {

struct AttentionMathBackend final : Rule {
  // Its softmax also guards against rows that are wholly masked. Measured on an H100; a mask adds more.
  static constexpr double kPassesOverScores = 4.5;

  static constexpr const char* kAllowFusedKernels =
      "Allow the fused back ends, cuDNN's too, and keep the last dimension contiguous. If it stays unfused, "
      "take "
      "`SDPBackend.MATH` out of the list for one run, and PyTorch's error says why.";

  constexpr AttentionMathBackend() : Rule(CauseKind::slow_form, Topic::build) {}

  bool applies(const Facts& f) const override {
    if (f.op.math_attention) return true;
    if (!f.op.scopes.empty()) return f.in_scope("scaled_dot_product_attention_math");
    // The math back end widens half precision to FP32.
    const auto* product = f.context.attention.find(f.op);
    return f.context.mostly_half_precision && f.op.dtype.a == DataType::fp32 && product != nullptr &&
           product->in_fp32;
  }

  std::vector<Fault> faults(const Facts& /*f*/) const override { return one_fault(); }

  void add_to_route(Route& route, const Facts& f) const override { add_softmax(route, f, kPassesOverScores); }

  std::optional<Route> fixed(Route /*route*/, const Facts& f, const Fault& /*fault*/) const override {
    return fused(f, fused_type(given_type(f), f));
  }

  Advice advise(const Situation& s) const override {
    Advice advice{formatted("Attention is computed as separate{} matrix products, by the math back end, "
                            "instead of by a fused kernel.",
                            s.facts.op.dtype.a == DataType::fp32 ? " FP32" : ""),
                  "letting a fused attention kernel run",
                  {},
                  kFusedAttentionRisk};
    if (!s.under(Framework::pytorch)) {
      advice.fix = use_fused_kernel(s);
      return advice;
    }
    const FusedCall call = remove_obstacles(advice, s);
    advice.fix = fuse_attention(
        s,
        advice.fix.text.empty() ? kAllowFusedKernels : advice.fix.text + "Keep the call's other arguments.",
        call);
    return advice;
  }

  static DataType given_type(const Facts& f) {
    if (f.op.math_attention && f.op.math_attention->dtype != DataType::unknown)
      return f.op.math_attention->dtype;
    // In a region, the widened products may be most of the work.
    return f.context.mostly_half_precision || f.op.has(Cause::fp32_in_mixed_run) ? half_type(f)
                                                                                 : f.seen.input;
  }

  static std::int64_t head_size(const Facts& f) {
    if (f.op.math_attention && !f.op.math_attention->query.empty()) return f.op.math_attention->query.back();
    const auto* product = f.context.attention.find(f.op);
    return product == nullptr ? 0 : product->shape.head_dim;
  }

  // Names each thing that rules the fused kernels out, as far as the sizes show it, and its remedy.
  static FusedCall remove_obstacles(Advice& advice, const Situation& s) {
    const Facts& f = s.facts;
    const auto add = [&](const std::string& obstacle, const std::string& remedy) {
      advice.message += " " + obstacle;
      advice.fix.text += remedy + " ";
    };
    const auto& original = f.op.math_attention;
    const auto same_head = [&](const Symptom& one) { return head_size(*one.facts) == head_size(f); };
    // Without the call's own sizes, a sequence length could pass for the head's.
    FusedCall call{.head = original && std::ranges::all_of(s.root.symptoms, same_head) ? head_size(f) : 0,
                   .first = f.context.prefers_cudnn_attention ? "CUDNN_ATTENTION" : ""};
    const DataType given = given_type(f);
    if (const DataType type = fused_type(given, f); type != given) {
      call.cast = type;
      add(given == DataType::bf16 ? formatted("None takes BF16 on {}.", describe(s.device))
                                  : "None takes FP64.",
          formatted("Cast the queries, keys and values to `{}`, outside any autocast.", torch_dtype(type)));
      advice.risk += " The type changes too: compare the results.";
    }
    if (original && original->query.size() >= 2) {
      const auto& query = original->query;
      const auto& key = original->key;
      const std::size_t rank = query.size();
      call.repeats_heads = rank >= 3 && key.size() == rank && key[rank - 3] < query[rank - 3];
      if (call.repeats_heads) {
        add("With a mask or in FP32, they may need as many heads of keys as of queries.",
            "Repeat the heads of the keys and values, instead of passing `enable_gqa=True`.");
      }
      if (rank != 4 || (key.size() == 4 && key[0] != query[0])) {
        add(rank == 4 ? "The fused kernels do not broadcast a batch."
                      : formatted("These tensors are {}-D, and the fused kernels may take only 4-D.", rank),
            "Give the queries, keys and values the shape [batch, heads, sequence, head size].");
      }
    }
    const std::int64_t needed = original && given == DataType::fp32 ? 4 : 8;
    if (const std::int64_t head = head_size(f); head % needed != 0) {
      advice.changes = changes_for(head, f);
      add(formatted("The head size {} is not a multiple of {}, which rules them out here.", head, needed),
          formatted("Pad the head size {} -> {} with zeros at the call, and keep the scale.", head,
                    rounded_up(head, 8)));
    }
    return call;
  }
};

}  // namespace

const Rule& attention_math_backend = AttentionMathBackend();

}  // namespace tcwatch::causes
