#include "report/names/families.hpp"

namespace tcwatch::names {
namespace {

using Role = KernelRole;
using Work = KernelWork;
using Origin = KernelOrigin;

// Where a family multiplies when its name has none of the marks below.
enum class Units : std::uint8_t { undecided, tensor_cores, cuda_cores };

// Marks of the instructions that a kernel was built around, in its title or its template arguments.
constexpr std::string_view kTensorCoreMarks =
    "tensorop bstensorop sptensorop tensor_op wmma [hidqb]mma [hiqb]gmma gmma wgmma umma tcgen05 mma_atom "
    "warpgroupsize#x#x# tensor#x#x# sptensor#x#x# m#n#k# [shidcz]884* [shidcz]1688* [shidcz]16816* "
    "[shi]16832* i8816* i8832* "
    "i16864* [shi]161616* gz884* mma_tensor_op mma_f16 mma_sync";
constexpr std::string_view kCudaCoreMarks = "simt ffma ffma2 dfma hfma hfma2 idp4a dp4a universal_fma";

struct Family {
  std::string_view title;
  Role role;
  Work work = Work::unknown;
  Units units = Units::undecided;
};

// The first row that matches decides, so a row stands above those whose words it may also hold.
constexpr Family kFamilies[] = {
    // Generated code is named after the operators around it, whatever it does itself.
    {"^triton_poi ^triton_red ^triton_per ^triton_for ^triton_spl ^triton_unk_fused", Role::other},
    {"^nccl* ^nvfuser_pointwise ^nvfuser_reduction ^nvfuser_inner ^nvfuser_outer ^nvfuser_transpose",
     Role::other},
    {"^kernel$ ^kernel2$ ^device_kernel$ ^triton$ ^triton_#d* ^main_kernel$ ^kernel_kernel$", Role::unknown},

    // Helpers.
    {"nchw_to_nhwc nhwc_to_nchw nchw2nhwc nhwc2nchw nchw_to_folded nhwc_to_folded folded_nhwc_to "
     "folded_nchw_to "
     "tensor_transform_generic",
     Role::helper, Work::layout_conversion},
    {"im2col*_kernel col2im*_kernel vol2col* col2vol vol2im im2col4d im2col_nd ^im2col ^col2im", Role::helper,
     Work::unfolding},
    {"split_kreduce splitk_reduce split_k_reduce splitkreduce reduce_split_k split_k_kernel "
     "split_k_reduction "
     "compute_offsets compute_b_offsets compute_wgrad kernel_helper_stage helper_stage "
     "add_padding nhwc_add_padding convert_tensor scale_packed_tensor generate_winograd_tiles "
     "winograd_forward winograd_wgrad ^fft#d ^dse ^flip_filter ^scal_kernel init_device_workspace "
     "stream_k_fixup",
     Role::helper},
    {"splitkv_combine fwd_combine bwd_dot_do_o bwd_convert_dq bwd_convert_dkv bwd_clear_dkvaccum "
     "bwd_preprocess "
     "bwd_postprocess merge_states merge_attn_states compute_dot_do_o convert_dq_to_16bits fmha_reduce "
     "attn_combine "
     "prepare_varlen",
     Role::helper, Work::attention},
    {"reshape_and_cache transform_bias_rescale_qkv elementwise_kernel", Role::other},

    // Attention.
    {"flash_fwd flash_bwd flash_attn_fwd flash_attn_bwd fmha_cutlass ^fmha_sm#* ^fmha_v2 fmha_fprop "
     "fmha_dgrad "
     "sdpa_sm# flash_fprop flash_bprop prefill_with kernel_mha",
     Role::matrix, Work::attention, Units::tensor_cores},
    {"decode_with flash_attn_vec flash_attn_tile paged_attention_v# masked_multihead_attention", Role::matrix,
     Work::attention, Units::cuda_cores},
    {"attention attn fmha sdpa mha mla", Role::matrix, Work::attention},

    // Convolutions and recurrent networks.
    {"depthwise* conv#d_c1_k1 convolve#d_c1_k1 [dw]grad#d_c1_k1", Role::matrix, Work::depthwise,
     Units::cuda_cores},
    {"[shi]cudnn convolve dgrad_engine dgrad#d wgrad_alg# wgrad#d conv#d_grouped_direct", Role::matrix,
     Work::conv, Units::cuda_cores},
    {"*fprop *dgrad *wgrad conv conv#d convolution implicit_gemm winograd [shi]#cudnn", Role::matrix,
     Work::conv},
    {"rnn_block_persist lstm_block_persist gru_block_persist rnn_persist", Role::matrix, Work::rnn},

    // Products of matrices and vectors.
    {"gemv* [sdczh]gemv* gemmk1 mul_mat_vec matvec mmvq ^dot_kernel", Role::matrix, Work::gemv,
     Units::cuda_cores},
    {"^nvjet marlin machete ^bmm_*e#m# ^bmm_bfloat16 ^bmm_mx deep_gemm", Role::matrix, Work::gemm,
     Units::tensor_cores},
    {"[sdczhi]gemm g[cz]gemm [cz]gemm3m gemm_sn", Role::matrix, Work::gemm, Units::cuda_cores},
    {"gemm gemm#* [shidcz]#*gemm g[cz]#gemm matmul mat_mul mul_mat mm bmm addmm baddbmm fused_moe "
     "^triton_tem",
     Role::matrix, Work::gemm},

    {"softmax soft_max", Role::other, Work::softmax},
};

struct Maker {
  std::string_view words;  // in the namespaces or the title
  Origin origin;
};

constexpr Maker kMakers[] = {
    {"^triton", Origin::triton},
    {"^nccl*", Origin::nccl},
    {"flashinfer", Origin::flashinfer},
    {"tensorrt_llm trtllm ^fmha_sm#* ^fmha_v2 ^bmm_*e#m# ^bmm_bfloat16 ^bmm_mx", Origin::tensorrt_llm},
    {"cudnn [shi]cudnn [shi]#cudnn convolve implicit_gemm dgrad_engine wgrad_alg#", Origin::cudnn},
    {"fmha_cutlass", Origin::efficient_attention},
    {"^mul_mat ^flash_attn_ext ^flash_attn_vec ^flash_attn_tile ^dequantize_mul_mat", Origin::ggml},
    {"flash_fwd flash_bwd flash_attn_fwd flash_attn_bwd", Origin::flash_attention},
    {"cublas cublaslt ^nvjet xmma_gemm ^magma ^gemv* ^gemmk1 ^gemm_sn split_kreduce ^maxwell ^volta ^turing "
     "^ampere",
     Origin::cublas},
    {"cutlass cutlass3x", Origin::cutlass},
    {"^at_native ^at_cuda", Origin::pytorch},
};

Origin origin_of(const NameWords& words) {
  for (const Maker& maker : kMakers) {
    if (words.title.has(maker.words) || words.scope.has(maker.words)) return maker.origin;
  }
  return Origin::unknown;
}

std::optional<bool> uses_tensor_cores(const NameWords& words, Units otherwise) {
  for (const Words* part : {&words.title, &words.arguments}) {
    if (part->has(kTensorCoreMarks)) return true;
    if (part->has(kCudaCoreMarks)) return false;
  }
  if (otherwise == Units::undecided) return std::nullopt;
  return otherwise == Units::tensor_cores;
}

Family family_of(const NameWords& words) {
  if (words.title.size() == 0) return {.role = Role::unknown};
  for (const Family& family : kFamilies) {
    if (words.title.has(family.title)) return family;
  }
  return {.role = words.title.has(kTensorCoreMarks) ? Role::matrix : Role::other};
}

}  // namespace

KernelName classify(const NameWords& words) {
  const Family family = family_of(words);
  KernelName name{.role = family.role, .work = family.work, .origin = origin_of(words)};
  if (family.role == Role::matrix) {
    name.tensor_core = uses_tensor_cores(words, family.units);
  } else if (family.role != Role::unknown) {
    name.tensor_core = false;
  }
  return name;
}

}  // namespace tcwatch::names
