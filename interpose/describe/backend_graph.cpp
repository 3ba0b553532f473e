#include "interpose/describe/backend_graph.hpp"

#include <algorithm>

#include "interpose/describe/tensors.hpp"

namespace tcwatch::interpose::backend {
namespace {

using dnn::Tensor;

#define TCWATCH_OPERAND(name) CUDNN_ATTR_OPERATION_##name
struct ConvolutionNames {
  Pass pass;
  Name convolution, x, w, y;
};
constexpr std::array<ConvolutionNames, 3> kConvolutions{{
    {Pass::forward, TCWATCH_OPERAND(CONVOLUTION_FORWARD_CONV_DESC), TCWATCH_OPERAND(CONVOLUTION_FORWARD_X),
     TCWATCH_OPERAND(CONVOLUTION_FORWARD_W), TCWATCH_OPERAND(CONVOLUTION_FORWARD_Y)},
    {Pass::backward_data, TCWATCH_OPERAND(CONVOLUTION_BWD_DATA_CONV_DESC),
     TCWATCH_OPERAND(CONVOLUTION_BWD_DATA_DX), TCWATCH_OPERAND(CONVOLUTION_BWD_DATA_W),
     TCWATCH_OPERAND(CONVOLUTION_BWD_DATA_DY)},
    {Pass::backward_filter, TCWATCH_OPERAND(CONVOLUTION_BWD_FILTER_CONV_DESC),
     TCWATCH_OPERAND(CONVOLUTION_BWD_FILTER_X), TCWATCH_OPERAND(CONVOLUTION_BWD_FILTER_DW),
     TCWATCH_OPERAND(CONVOLUTION_BWD_FILTER_DY)},
}};

struct AttentionNames {
  Pass pass;
  Name q, k, v, output;
  Name subgraph;  // what is done to the scores
};
// From cuDNN 9.20 and 9.21, which are newer than the oldest headers that build this.
constexpr auto kForwardSubgraph = static_cast<Name>(2811), kBackwardSubgraph = static_cast<Name>(2867);
constexpr auto kBandLeftBound = static_cast<Name>(3003), kBandComparison = static_cast<Name>(3007);

constexpr std::array<AttentionNames, 2> kAttentions{{
    {Pass::forward, TCWATCH_OPERAND(SDPA_FWD_QDESC), TCWATCH_OPERAND(SDPA_FWD_KDESC),
     TCWATCH_OPERAND(SDPA_FWD_VDESC), TCWATCH_OPERAND(SDPA_FWD_ODESC), kForwardSubgraph},
    {Pass::backward, TCWATCH_OPERAND(SDPA_BWD_QDESC), TCWATCH_OPERAND(SDPA_BWD_KDESC),
     TCWATCH_OPERAND(SDPA_BWD_VDESC), TCWATCH_OPERAND(SDPA_BWD_ODESC), kBackwardSubgraph},
}};
constexpr Name kMatmulA = TCWATCH_OPERAND(MATMUL_ADESC), kMatmulB = TCWATCH_OPERAND(MATMUL_BDESC),
               kMatmulC = TCWATCH_OPERAND(MATMUL_CDESC);
constexpr Name kExpertTokens = TCWATCH_OPERAND(MOE_GROUPED_MATMUL_TOKEN_DESC),
               kExpertWeights = TCWATCH_OPERAND(MOE_GROUPED_MATMUL_WEIGHT_DESC),
               kExpertOutput = TCWATCH_OPERAND(MOE_GROUPED_MATMUL_OUTPUT_DESC);
#undef TCWATCH_OPERAND

template <std::size_t kSize>
int copy_list(const std::vector<std::int64_t>& list, std::array<std::int64_t, kSize>& into) {
  if (list.size() > kSize) return 0;
  std::ranges::copy(list, into.begin());
  return static_cast<int>(list.size());
}

bool is_virtual(const Descriptor& tensor) {
  return tensor.number(CUDNN_ATTR_TENSOR_IS_VIRTUAL).value_or(0) != 0;
}

Tensor tensor_of(const Descriptor& descriptor) {
  Tensor tensor;
  tensor.rank = copy_list(descriptor.list(CUDNN_ATTR_TENSOR_DIMENSIONS), tensor.sizes);
  copy_list(descriptor.list(CUDNN_ATTR_TENSOR_STRIDES), tensor.strides);
  if (const auto type = descriptor.number(CUDNN_ATTR_TENSOR_DATA_TYPE)) {
    tensor.type = data_type(static_cast<cudnnDataType_t>(*type));
  }
  const std::int64_t alignment = descriptor.number(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT).value_or(0);
  tensor.alignment = is_virtual(descriptor) ? 0 : std::clamp<std::int64_t>(alignment, 0, kFullAlignment);
  tensor.vectorized = descriptor.number(CUDNN_ATTR_TENSOR_VECTOR_COUNT).value_or(1) > 1;
  return tensor;
}

// The operation that gives `tensor` as its `output`. Null if there is none.
const Descriptor* producer_of(const Descriptor& tensor, Name output, const Operations& graph) {
  const auto id = tensor.number(CUDNN_ATTR_TENSOR_UNIQUE_ID);
  const auto found = std::ranges::find_if(graph, [&](const Descriptor::Snapshot& operation) {
    return id && operation->child(output).number(CUDNN_ATTR_TENSOR_UNIQUE_ID) == id;
  });
  return found != graph.end() ? found->get() : nullptr;
}

// A graph spells block-scaled FP4 and FP8 as a widening to virtual FP32, but multiplies the narrow values.
Tensor input_of(const Descriptor& tensor, const Operations& graph) {
  const Descriptor* widening = producer_of(tensor, CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_YDESC, graph);
  return tensor_of(widening != nullptr ? widening->child(CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_XDESC)
                                       : tensor);
}

std::optional<std::int64_t> pointwise_setting(const Descriptor& operation, Name name) {
  return operation.child(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR).number(name);
}

// Keeps the scores where row >= column. The row may be offset, to put the diagonal at the bottom right.
bool is_causal_mask(const Descriptor& operation, const Operations& graph) {
  constexpr std::int64_t kColumnAxis = 3;
  if (operation.number(kBandComparison) == CUDNN_POINTWISE_CMP_GE)
    return !operation.children.contains(kBandLeftBound);
  if (pointwise_setting(operation, CUDNN_ATTR_POINTWISE_MODE) != CUDNN_POINTWISE_CMP_GE) return false;
  const Descriptor* right = producer_of(operation.child(CUDNN_ATTR_OPERATION_POINTWISE_BDESC),
                                        CUDNN_ATTR_OPERATION_POINTWISE_YDESC, graph);
  const bool left_is_computed = is_virtual(operation.child(CUDNN_ATTR_OPERATION_POINTWISE_XDESC));
  return left_is_computed && right != nullptr &&
         pointwise_setting(*right, CUDNN_ATTR_POINTWISE_MODE) == CUDNN_POINTWISE_GEN_INDEX &&
         pointwise_setting(*right, CUDNN_ATTR_POINTWISE_AXIS) == kColumnAxis;
}

bool has_causal_mask(const Operations& graph) {
  return std::ranges::any_of(graph, [&](const auto& operation) { return is_causal_mask(*operation, graph); });
}

bool describe_convolution(Call& call, const Descriptor& operation, const Operations& graph) {
  for (const ConvolutionNames& names : kConvolutions) {
    if (!operation.children.contains(names.x)) continue;
    const Descriptor& convolution = operation.child(names.convolution);
    ConvShape shape{.pass = names.pass};
    shape.dimensions = copy_list(convolution.list(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES), shape.stride);
    copy_list(convolution.list(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS), shape.padding);
    copy_list(convolution.list(CUDNN_ATTR_CONVOLUTION_DILATIONS), shape.dilation);
    call.compute_type =
        static_cast<int>(convolution.number(CUDNN_ATTR_CONVOLUTION_COMP_TYPE).value_or(capture::kUnknown));
    dnn::describe_convolution(call, shape, input_of(operation.child(names.x), graph),
                              input_of(operation.child(names.w), graph),
                              input_of(operation.child(names.y), graph));
    return true;
  }
  return false;
}

// The sequences' true lengths are then in GPU memory, and the tensors' sizes only bound them.
bool has_lengths(const Descriptor& operation, Name queries) {
  constexpr std::array kLengths{
      CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_QDESC,      CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_KVDESC,
      CUDNN_ATTR_OPERATION_SDPA_BWD_SEQ_LEN_QDESC,      CUDNN_ATTR_OPERATION_SDPA_BWD_SEQ_LEN_KVDESC,
      CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC, CUDNN_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC,
      CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC};
  return operation.child(queries).children.contains(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC) ||
         std::ranges::any_of(kLengths, [&](Name name) { return operation.children.contains(name); });
}

// Q is [batch, heads, seq_q, head_dim], and `shape` gives the rest.
void describe_attention(Call& call, const Tensor& q, AttentionShape shape, bool packed) {
  call.kind = OpKind::attention;
  if (q.rank != 4) return;
  call.set_shape(AttentionShape{q.sizes[0], q.sizes[1], packed ? 0 : q.sizes[2], packed ? 0 : shape.seq_kv,
                                q.sizes[3], shape.pass, shape.causal,
                                shape.value_dim == q.sizes[3] ? 0 : shape.value_dim});
}

bool describe_fused_attention(Call& call, const Descriptor& operation) {
  for (const AttentionNames& names : kAttentions) {
    if (!operation.children.contains(names.q)) continue;
    const Tensor q = tensor_of(operation.child(names.q)), k = tensor_of(operation.child(names.k)),
                 v = tensor_of(operation.child(names.v));
    dnn::set_operands(call, q, k, v, tensor_of(operation.child(names.output)));
    const auto& on_scores = operation.child(names.subgraph).operations;
    describe_attention(call, q,
                       {.seq_kv = v.sizes[2],
                        .pass = names.pass,
                        .causal = on_scores && has_causal_mask(*on_scores),
                        .value_dim = v.sizes[3]},
                       has_lengths(operation, names.q));
    return true;
  }
  return false;
}

// Each row of the output comes from one expert, so however they share the tokens, it is one product's work.
void describe_experts(Call& call, const Descriptor& operation, const Operations& graph) {
  dnn::describe_matmul(call, input_of(operation.child(kExpertTokens), graph),
                       input_of(operation.child(kExpertWeights), graph),
                       tensor_of(operation.child(kExpertOutput)));
}

// Attention spelled out is Q times K transposed into virtual scores, and then one more product (forward) or
// several (backward).
void describe_matmuls(Call& call, const std::vector<const Descriptor*>& matmuls, const Operations& graph) {
  const auto operand = [&](const Descriptor* matmul, Name name) {
    return input_of(matmul->child(name), graph);
  };
  const auto scores = std::ranges::find_if(matmuls, [&](const Descriptor* matmul) {
    return is_virtual(matmul->child(kMatmulC)) && operand(matmul, kMatmulC).rank == 4;
  });
  const Descriptor& settings = matmuls.front()->child(CUDNN_ATTR_OPERATION_MATMUL_DESC);
  call.compute_type =
      static_cast<int>(settings.number(CUDNN_ATTR_MATMUL_COMP_TYPE).value_or(capture::kUnknown));
  if (matmuls.size() == 1 || scores == matmuls.end()) {
    const Descriptor* first = matmuls.front();
    return dnn::describe_matmul(call, operand(first, kMatmulA), operand(first, kMatmulB),
                                operand(first, kMatmulC));
  }
  const Tensor q = operand(*scores, kMatmulA), k = operand(*scores, kMatmulB);
  dnn::set_operands(call, q, k, operand(matmuls.back(), kMatmulB), q);
  AttentionShape shape{.seq_kv = k.sizes[3],
                       .pass = matmuls.size() == 2 ? Pass::forward : Pass::backward,
                       .causal = has_causal_mask(graph)};
  // Backward, the scores' gradient is the output's times the values.
  for (const Descriptor* matmul : matmuls) {
    if (matmul != *scores && is_virtual(matmul->child(kMatmulC)) &&
        operand(matmul, kMatmulC).sizes == operand(*scores, kMatmulC).sizes &&
        operand(matmul, kMatmulA).sizes[3] != shape.seq_kv)
      shape.value_dim = operand(matmul, kMatmulA).sizes[3];
  }
  if (shape.pass == Pass::forward) shape.value_dim = operand(matmuls.back(), kMatmulB).sizes[3];
  describe_attention(call, q, shape, has_lengths(**scores, kMatmulA));
}

}  // namespace

void describe_operations(Call& call, const Operations& operations) {
  std::vector<const Descriptor*> matmuls;
  call.kind = OpKind::kernel;
  for (const Descriptor::Snapshot& operation : operations) {
    if (describe_convolution(call, *operation, operations) || describe_fused_attention(call, *operation))
      return;
    if (operation->children.contains(kMatmulA)) matmuls.push_back(operation.get());
    if (operation->children.contains(kExpertWeights)) return describe_experts(call, *operation, operations);
  }
  if (!matmuls.empty()) describe_matmuls(call, matmuls, operations);
}

}  // namespace tcwatch::interpose::backend
