// The operation is fused attention, or one product of attention that the fix fuses. Then the whole attention
// is rebuilt.
#include <algorithm>

#include "base/error.hpp"
#include "report/model/describe.hpp"
#include "report/repro/rebuild.hpp"
#include "report/repro/tensor.hpp"

namespace tcwatch::repro {
namespace {

// The product's size that is neither sequence length. The fixed shape may have it padded.
std::int64_t head_of(const GemmShape& product, const AttentionShape& attention) {
  Sizes sizes{product.m, product.n, product.k};
  for (const std::int64_t length : {attention.seq_q, attention.seq_kv}) {
    if (const auto found = std::ranges::find(sizes, length); found != sizes.end()) sizes.erase(found);
  }
  return sizes.front();
}

// The products count the heads in their batch.
void separate_heads(AttentionShape& s, const AttentionCall& call) {
  if (call.query.size() != 4 || call.query[1] <= 0 || s.heads != 1 || s.batch % call.query[1] != 0) return;
  s.heads = call.query[1];
  s.batch /= s.heads;
}

Call attention_call(std::string_view form, const AttentionShape& s, DataType type, bool masked, bool tf32) {
  if (!is_half_precision(type) && type != DataType::fp32 && type != DataType::fp64)
    throw Error("PyTorch has no attention in {}", name_of(type));
  const std::string queries = Tensor{{s.batch, s.heads, s.seq_q, s.head_dim}, type}.code();
  const std::string keys = Tensor{{s.batch, s.heads, s.seq_kv, s.head_dim}, type}.code();
  Call call{"attention", {formatted("\"{}\"", form), queries, keys, keys}};
  if (s.pass != Pass::forward) call.arguments.push_back("dy=" + queries);
  if (s.causal) call.arguments.emplace_back("causal=True");
  if (masked) call.arguments.emplace_back("masked=True");
  if (tf32 && form != "fused") call.arguments.emplace_back("tf32=True");
  return call;
}

}  // namespace

Twins rebuild_attention(const Op& op, const Side& before, const Side& after) {
  AttentionShape fixed = std::get<AttentionShape>(after.route.problem.shape);
  const DataType fixed_type = after.route.problem.input;
  const AttentionCall given = op.math_attention.value_or(AttentionCall{});
  separate_heads(fixed, given);
  fixed.causal |= given.causal;

  AttentionShape old = fixed;
  DataType type = before.route.problem.input;
  std::string_view form = "fused";
  if (const auto* product = std::get_if<GemmShape>(&op.shape)) {
    old.head_dim = head_of(*product, fixed);
    form = op.has(Cause::attention_math_backend) ? "math" : "unfused";
    // The math back end widens half precision itself.
    if (form == "math" && type == DataType::fp32) type = fixed_type;
    if (given.dtype != DataType::unknown) type = given.dtype;
  } else {
    old = std::get<AttentionShape>(op.shape);
    const timing::AttentionKernel kernel = before.route.problem.attention_kernel;
    if (kernel != after.route.problem.attention_kernel && op.mask != AttentionMask::hides_nothing)
      form = kernel == timing::AttentionKernel::flash2 ? "flash_attention" : "efficient_attention";
  }
  const bool masked = (!given.mask.empty() || op.mask == AttentionMask::hides_nothing) && !fixed.causal;
  return {attention_call(form, old, type, masked, before.tf32),
          attention_call("fused", fixed, fixed_type, masked, after.tf32),
          describe(Op{{.kind = OpKind::attention, .shape = old, .dtype = {type}}}, Framework::pytorch),
          op.math_attention ? "" : "Any mask or dropout is left out."};
}

}  // namespace tcwatch::repro
