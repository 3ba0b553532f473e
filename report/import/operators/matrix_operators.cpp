#include "report/import/operators/matrix_operators.hpp"

#include <algorithm>
#include <array>

namespace tcwatch {
namespace {

constexpr GemmSignature kProduct{.left = 0, .right = 1, .result_type = 2};
constexpr GemmSignature kProductAdded{.left = 1, .right = 2, .addend = 0};

constexpr ConvSignature kConv{.input = 0, .weight = 1, .stride = 3, .padding = 4, .dilation = 5};
constexpr ConvSignature kAnyConv{.input = 0,
                                 .weight = 1,
                                 .stride = 3,
                                 .padding = 4,
                                 .dilation = 5,
                                 .output_padding = 7,
                                 .transposed = 6,
                                 .groups = 8};
constexpr ConvSignature kNativeConv{.input = 0, .weight = 1, .stride = 4, .padding = 5, .dilation = 6};
constexpr ConvSignature kNativeTransposedConv{
    .input = 0, .weight = 1, .stride = 4, .padding = 5, .dilation = 7, .output_padding = 6};
constexpr ConvSignature kNativeConvBackward{.input = 1, .weight = 2, .stride = 4, .padding = 5};

// clang-format off
constexpr std::array kOperators = std::to_array<MatrixOperator>({
  {"aten::mm",                  kProduct},
  {"aten::bmm",                 kProduct},
  {"aten::mv",                  kProduct},
  {"aten::matmul",              kProduct},
  {"aten::_int_mm",             kProduct},
  {"aten::addmm",               kProductAdded},
  {"aten::addmm_",              kProductAdded},
  {"aten::_addmm_activation",   kProductAdded},
  {"aten::addmv",               kProductAdded},
  {"aten::addmv_",              kProductAdded},
  {"aten::baddbmm",             kProductAdded},
  {"aten::baddbmm_",            kProductAdded},
  {"aten::linear",              GemmSignature{.left = 0, .right = 1, .right_is_weight = true}},
  {"aten::_scaled_mm",          GemmSignature{.left = 0, .right = 1, .result_type = 6}},
  {"aten::_scaled_mm_v2",       GemmSignature{.left = 0, .right = 1, .result_type = 9}},
  {"aten::_grouped_mm",           GemmSignature{.left = 0, .right = 1, .result_type = 4, .offsets = 2}},
  {"aten::_scaled_grouped_mm",    GemmSignature{.left = 0, .right = 1, .result_type = 7, .offsets = 4}},
  {"aten::_scaled_grouped_mm_v2", GemmSignature{.left = 0, .right = 1, .result_type = 10, .offsets = 8}},
  // What python/tcwatch/_triton.py calls a Triton kernel that it has recognised as a product.
  {"triton::mm",                kProduct},

  {"aten::conv1d",                        kConv},
  {"aten::conv2d",                        kConv},
  {"aten::conv3d",                        kConv},
  {"aten::convolution",                   kAnyConv},
  {"aten::_convolution",                  kAnyConv},
  {"aten::cudnn_convolution",             ConvSignature{.input = 0, .weight = 1, .stride = 3, .padding = 2, .dilation = 4, .allow_tf32 = 8}},
  {"aten::cudnn_convolution_transpose",   ConvSignature{.input = 0, .weight = 1, .stride = 4, .padding = 2, .dilation = 5, .output_padding = 3, .groups = 6, .allow_tf32 = 9}},
  {"aten::cudnn_convolution_relu",        kConv},
  {"aten::cudnn_convolution_add_relu",    ConvSignature{.input = 0, .weight = 1, .stride = 5, .padding = 6, .dilation = 7}},
  {"aten::_conv_depthwise2d",             kNativeConv},
  {"aten::conv_depthwise3d",              kNativeConv},
  {"aten::thnn_conv_depthwise2d_forward", kNativeConv},
  {"aten::_slow_conv2d_forward",          ConvSignature{.input = 0, .weight = 1, .stride = 4, .padding = 5}},
  {"aten::slow_conv_dilated2d",           kNativeConv},
  {"aten::slow_conv_dilated3d",           kNativeConv},
  {"aten::slow_conv_transpose2d",         kNativeTransposedConv},
  {"aten::slow_conv_transpose3d",         kNativeTransposedConv},
  {"aten::convolution_backward",          ConvSignature{.input = 1, .weight = 2, .stride = 4, .padding = 5, .dilation = 6, .output_padding = 8,
                                                        .transposed = 7, .gradient = 0, .wanted_gradients = 10}, Pass::backward},
  {"aten::_slow_conv2d_backward",                kNativeConvBackward, Pass::backward},
  {"aten::thnn_conv_depthwise2d_backward",       kNativeConvBackward, Pass::backward},
  // Up to PyTorch 1.10. The inner operators lack a tensor, and take their shape from the outer ones.
  {"aten::cudnn_convolution_backward",           ConvSignature{.input = 0, .weight = 2}, Pass::backward},
  {"aten::cudnn_convolution_transpose_backward", ConvSignature{.input = 0, .weight = 2, .output_padding = 4, .gradient = 1}, Pass::backward},
  {"aten::cudnn_convolution_backward_input",            ConvSignature{}, Pass::backward_data},
  {"aten::cudnn_convolution_backward_weight",           ConvSignature{}, Pass::backward_filter},
  {"aten::cudnn_convolution_transpose_backward_input",  ConvSignature{}, Pass::backward_data},
  {"aten::cudnn_convolution_transpose_backward_weight", ConvSignature{}, Pass::backward_filter},

  {"aten::scaled_dot_product_attention",                     AttentionSignature{0, 5}},
  {kMathAttention,                                           AttentionSignature{0, 5}},
  {"aten::_scaled_dot_product_flash_attention",              AttentionSignature{0, 4}},
  {"aten::_scaled_dot_product_efficient_attention",          AttentionSignature{0, 6}},
  {"aten::_scaled_dot_product_cudnn_attention",              AttentionSignature{0, 6}},
  {"aten::_cudnn_attention_forward",                         AttentionSignature{0, 10}},
  {"aten::_flash_attention_forward",                         AttentionSignature{0, 8, false}},
  {"aten::_efficient_attention_forward",                     AttentionSignature{0, 9, false, 4, 3}},
  {"flash_attn::_flash_attn_forward",                        AttentionSignature{0, 5, false}},
  {"aten::_scaled_dot_product_flash_attention_backward",     AttentionSignature{1, 11}, Pass::backward},
  {"aten::_scaled_dot_product_efficient_attention_backward", AttentionSignature{1, 11}, Pass::backward},
  {"aten::_scaled_dot_product_cudnn_attention_backward",     AttentionSignature{1, 14}, Pass::backward},
  {"aten::_cudnn_attention_backward",                        AttentionSignature{1, 14}, Pass::backward},
  {"aten::_flash_attention_backward",                        AttentionSignature{1, 11, false}, Pass::backward},
  {"aten::_efficient_attention_backward",                    AttentionSignature{1, 14, false, 6, 4}, Pass::backward},
  {"flash_attn::_flash_attn_backward",                       AttentionSignature{1, 11, false}, Pass::backward},

  {"aten::_cudnn_rnn",          RnnSignature{.input = 0, .hidden = 4, .mode = 6}},
  {"aten::_cudnn_rnn_backward", RnnSignature{.input = 0, .hidden = 4, .mode = 10}, Pass::backward},
});
// clang-format on

// The memory-efficient kernels have an enumeration for a flag, with two kinds of causal mask.
bool is_set(const Argument& flag) {
  return flag.value.size() == 1 && flag.value.front() != 0;
}

}  // namespace

const MatrixOperator* find_matrix_operator(std::string_view name) {
  const auto* found = std::ranges::find(kOperators, name, &MatrixOperator::name);
  return found == kOperators.end() ? nullptr : found;
}

void describe(const MatrixOperator& called, const ArgumentList& arguments, Pass pass, Op& op) {
  std::visit([&](const auto& signature) { describe(signature, arguments, pass, op); }, called.signature);
}

std::optional<AttentionCall> math_attention_call(const ArgumentList& arguments) {
  if (arguments[0].sizes.empty()) return std::nullopt;
  return AttentionCall{.query = arguments[0].sizes,
                       .key = arguments[1].sizes,
                       .value = arguments[2].sizes,
                       .mask = arguments[3].sizes,
                       .dtype = arguments[0].type,
                       .causal = is_set(arguments[5])};
}

void describe(const AttentionSignature& signature, const ArgumentList& arguments, Pass pass, Op& op) {
  const Argument& query = arguments[signature.query];
  const Argument& key = arguments[signature.query + 1];
  op.kind = OpKind::attention;
  op.dtype = {query.type, key.type, arguments[signature.query + 2].type, query.type};
  auto& shape = op.shape.emplace<AttentionShape>(AttentionShape{.pass = pass});
  // With three dimensions, sequences of unrecorded lengths lie end to end.
  if (query.sizes.size() != 4 || key.sizes.size() != 4) return;
  const int heads = signature.heads_before_sequence ? 1 : 2;
  const int sequence = 3 - heads;
  shape = {query.sizes[0],      query.sizes[heads], query.sizes[sequence],
           key.sizes[sequence], query.sizes[3],     pass};
  shape.causal = is_set(arguments[signature.causal]);
  if (const Argument& bias = arguments[signature.bias]; signature.bias != kAbsent) {
    op.mask = !bias.sizes.empty()  ? AttentionMask::given
              : bias.value.empty() ? AttentionMask::none
                                   : AttentionMask::hides_nothing;
  }
  const Integers& value = arguments[signature.query + 2].sizes;
  if (value.size() == 4 && value[3] != shape.head_dim) shape.value_dim = value[3];
  // The memory-efficient kernels take packed sequences as a batch of one.
  if (!arguments[signature.offsets].sizes.empty()) shape.seq_q = shape.seq_kv = 0;
}

void describe(const RnnSignature& signature, const ArgumentList& arguments, Pass pass, Op& op) {
  // After the mode come hidden_size, proj_size, num_layers and batch_first.
  const Integers& mode = arguments[signature.mode].value;
  const Integers& layers = arguments[signature.mode + 3].value;
  const Integers& batch_first = arguments[signature.mode + 4].value;
  const Argument& input = arguments[signature.input];
  const Integers& hidden = arguments[signature.hidden].sizes;  // layers x directions, batch, size
  op.kind = OpKind::rnn;
  op.dtype = {input.type, input.type, input.type, input.type};
  auto& shape = op.shape.emplace<RnnShape>(RnnShape{.pass = pass});
  if (mode.empty() || mode[0] >= std::ssize(kEnumValues<RnnCell>) || layers.empty() || layers[0] == 0 ||
      batch_first.empty() || input.sizes.size() != 3 || hidden.size() != 3) {
    return;
  }
  shape = {.batch = hidden[1],
           .seq_len = input.sizes[batch_first[0] != 0 ? 1 : 0],
           .input_size = input.sizes[2],
           .hidden_size = hidden[2],
           .layers = layers[0],
           .directions = hidden[0] / layers[0],
           .cell = static_cast<RnnCell>(mode[0]),
           .pass = pass};
}

}  // namespace tcwatch
